<root>
  <BehaviorTree ID="Lever">
    <Sequence>
      <Propose parameters="{force}"/>
      <Pull force="{force}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
