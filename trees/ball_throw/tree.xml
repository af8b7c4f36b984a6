<root BTCPP_format="4">
  <include path="throw.xml"/>
  <BehaviorTree ID="BallThrow">
    <Sequence name="Shoot">
      <DrawContext name="ChooseGoal" context="{goal}"/>
      <MoveGoal to="{goal}"/>
      <Propose context="{goal}" parameters="{throw}"/>
      <SubTree ID="Throw" item="ball" throw="{throw}" released_at="{released_at}"/>
      <ReadNet released_at="{released_at}"/>
      <WatchMiss released_at="{released_at}" calibration="{calibration}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
