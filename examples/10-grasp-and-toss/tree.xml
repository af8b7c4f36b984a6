<root BTCPP_format="4">
  <BehaviorTree ID="GraspAndToss">
    <Sequence>
      <MoveJoints/>
      <PutBack object="bat"/>
      <Locate object="mat" at="{mat}"/>
      <Locate object="bat" at="{bat}" yaw="{yaw}"/>
      <Propose learner="grasp"/>
      <ForceSuccess>
        <Pick at="{bat}" yaw="{yaw}" offset="{along};{across};0" max_force="10"
              _onSuccess="held := true" _onFailure="held := false"/>
      </ForceSuccess>
      <Score learner="grasp"/>
      <Update learner="grasp"/>
      <Sequence name="Toss" _skipIf="!held">
        <Measure from="{release_at}" to="{mat}" distance="{range}" bearing="{line}"/>
        <Propose learner="toss"/>
        <Script code="heading := line + aim; seconds := 0.75 / speed"/>
        <PlayMotion at="{release_at}" yaw="{heading}" points="-0.25;0;-0.04; 0.25;0;0.04" durations="{seconds}" release="0.5"/>
        <MoveJoints/>
        <Locate object="bat" wait="3" at="{rest}"/>
        <Measure from="{mat}" to="{rest}" yaw="{line}" dx="{long}" dy="{wide}" distance="{miss}"/>
        <Score learner="toss"/>
        <Update learner="toss"/>
      </Sequence>
    </Sequence>
  </BehaviorTree>
</root>
