<root BTCPP_format="4">
  <BehaviorTree ID="Bicycle">
    <Sequence name="Ride">
      <SetOff settings="{riding}" ride="{ride}"/>
      <UntilTrialsEnd>
        <Sequence name="Step">
          <Sense ride="{ride}" observations="{seen}"/>
          <Act observations="{seen}" actions="{actions}"/>
          <Drive actions="{actions}"/>
          <GuardAgainstFalls ride="{ride}" fallen="{fallen}"/>
          <JudgeRide ride="{ride}" fallen="{fallen}" result="{result}"/>
          <Observe name="Update" observations="{seen}" actions="{actions}" result="{result}"/>
        </Sequence>
      </UntilTrialsEnd>
    </Sequence>
  </BehaviorTree>
</root>
