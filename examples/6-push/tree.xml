<root BTCPP_format="4">
  <BehaviorTree ID="Push">
    <Sequence name="Push">
      <Propose parameters="{how}"/>
      <Shove how="{how}"/>
      <FindPuck/>
      <Score objective="{objective}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
