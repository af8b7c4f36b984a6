<root BTCPP_format="4">
  <include path="throw.xml"/>
  <BehaviorTree ID="BottleFlip">
    <Sequence name="Flip">
      <Propose parameters="{throw}"/>
      <SubTree ID="Throw" item="bottle" throw="{throw}" released_at="{released_at}"/>
      <WatchFlip released_at="{released_at}" view="{calibration}"/>
      <Score objective="{objective}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
