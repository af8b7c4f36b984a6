<root BTCPP_format="4">
  <BehaviorTree ID="Curling">
    <Sequence>
      <MoveJoints/>
      <PutBack object="stone"/>
      <CloseGripper/>
      <Locate object="stone" at="{stone}"/>
      <Locate object="house" at="{house}"/>
      <Measure from="{stone}" to="{house}" distance="{range}" bearing="{line}"/>
      <Propose/>
      <Script code="heading := line + aim"/>
      <Strike at="{stone}" heading="{heading}" speed="{speed}"/>
      <MoveJoints/>
      <Locate object="stone" wait="5" at="{rest}"/>
      <Measure from="{house}" to="{rest}" yaw="{line}" dx="{long}" dy="{wide}" distance="{miss}"/>
      <Score/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
