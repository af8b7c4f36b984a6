<root BTCPP_format="4">
  <!-- Throws {item} with the six numbers in {throw}, and writes when it let go to {released_at}. -->
  <BehaviorTree ID="Throw">
    <Sequence name="Steps">
      <PlanSwing throw="{throw}" swing="{swing}"/>
      <MoveJoints name="MoveToLoadPose"/>
      <RetryUntilSuccessful name="Retry" num_attempts="5">
        <Grasp item="{item}"/>
      </RetryUntilSuccessful>
      <Swing swing="{swing}"/>
      <Timeout msec="1000">
        <Release at="{released_at}"/>
      </Timeout>
    </Sequence>
  </BehaviorTree>
  <TreeNodesModel>
    <SubTree ID="Throw">
      <input_port name="item" default="object"/>
      <input_port name="throw"/>
      <output_port name="released_at"/>
    </SubTree>
  </TreeNodesModel>
</root>
