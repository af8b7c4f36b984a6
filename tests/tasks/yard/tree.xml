<root>
  <BehaviorTree ID="Yard">
    <Sequence>
      <RetryUntilSuccessful num_attempts="3">
        <Sequence>
          <Propose learner="grasp" parameters="{width}"/>
          <Squeeze width="{width}" seat="{seat}" slips="0.1"/>
          <Score learner="grasp" objective="{gently}"/>
          <Update learner="grasp"/>
          <IsHeld seat="{seat}"/>
        </Sequence>
      </RetryUntilSuccessful>
      <Propose learner="toss" context="{seat}" parameters="{speed}"/>
      <Fling speed="{speed}"/>
      <Score learner="toss" objective="{far}"/>
      <Update learner="toss"/>
    </Sequence>
  </BehaviorTree>
</root>
