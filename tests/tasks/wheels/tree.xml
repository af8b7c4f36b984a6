<root>
  <BehaviorTree ID="Wheels">
    <Sequence>
      <Propose parameters="{x}"/>
      <Parallel policy="success_on_all">
        <SpinA/>
        <SpinB/>
      </Parallel>
      <Score x="{x}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
