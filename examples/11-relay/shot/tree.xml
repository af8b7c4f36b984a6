<root BTCPP_format="4">
  <BehaviorTree ID="Shot">
    <Sequence>
      <MoveJoints/>
      <Locate object="stone" at="{stone}"/>
      <Measure from="{stone}" to="{goal}" distance="{range}" bearing="{line}"/>
      <Propose/>
      <Script code="heading := line + aim"/>
      <CloseGripper/>
      <Strike at="{stone}" heading="{heading}" speed="{speed}"/>
      <MoveJoints/>
      <Locate object="stone" wait="5" at="{rest}"/>
      <Measure from="{goal}" to="{rest}" yaw="{line}" dx="{long}" dy="{wide}" distance="{miss}"/>
      <Score/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
