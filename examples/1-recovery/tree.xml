<!-- The bottle flip with a recovery branch. Where the flip's own tree would end the run, after five
     failed grasps say, this one has the operator look into it and goes on to the next trial. -->
<root BTCPP_format="4">
  <include path="throw.xml"/>
  <BehaviorTree ID="CarefulFlip">
    <Sequence name="Flip">
      <Propose parameters="{throw}"/>
      <Fallback name="ThrowOrRecover">
        <SubTree ID="Throw" item="bottle" throw="{throw}" released_at="{released_at}"/>
        <Sequence name="Recover">
          <MoveJoints name="BackToLoadPose"/>
          <Confirm request="The throw failed. Check the gripper's air, and dry its pads."/>
          <GiveUp/>
        </Sequence>
      </Fallback>
      <WatchFlip released_at="{released_at}" view="{calibration}"/>
      <Score objective="{objective}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
