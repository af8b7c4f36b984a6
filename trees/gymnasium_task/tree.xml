<root BTCPP_format="4">
  <BehaviorTree ID="Episode">
    <UntilTrialsEnd>
      <Sequence name="Step">
        <ReadEnvironment observations="{seen}"/>
        <Act observations="{seen}" actions="{actions}"/>
        <StepEnvironment actions="{actions}" result="{result}"/>
        <Observe name="Update" observations="{seen}" actions="{actions}" result="{result}"/>
      </Sequence>
    </UntilTrialsEnd>
  </BehaviorTree>
</root>
