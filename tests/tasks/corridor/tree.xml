<root>
  <BehaviorTree ID="Corridor">
    <UntilTrialsEnd>
      <Sequence>
        <Sense places="{places}"/>
        <Act observations="{places}" actions="{strides}"/>
        <Walk strides="{strides}" result="{result}"/>
        <Observe observations="{places}" actions="{strides}" result="{result}"/>
      </Sequence>
    </UntilTrialsEnd>
  </BehaviorTree>
</root>
