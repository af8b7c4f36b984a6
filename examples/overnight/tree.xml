<root BTCPP_format="4" main_tree_to_execute="Overnight">
  <BehaviorTree ID="Overnight">
    <Sequence name="Trial">
      <!-- First, so that it also runs after a fault has cut the last trial short. -->
      <SubTree ID="Reset"/>
      <Propose/>
      <MoveTo name="Reach" at="0;0;0.06" offset="{aim_x};0;{aim_z}"/>
      <ReadArm at="{tool}"/>
      <Measure from="{tool}" to="0;0;0.06" distance_3d="{miss}"/>
      <Score/>
      <Update/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Reset">
    <Fallback name="ByItselfOrByHand">
      <MoveTo name="BackOff" at="0;0;0.07"/>
      <Confirm request="The arm cannot get back. Free it, and close the guard."/>
    </Fallback>
  </BehaviorTree>
</root>
