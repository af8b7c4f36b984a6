<root>
  <!-- Throws {item} with the six numbers in {throw}, and writes when it let go to {released_at}. -->
  <BehaviorTree ID="Throw" item="object">
    <Sequence name="Steps">
      <PlanSwing throw="{throw}" swing="{swing}"/>
      <MoveJoints name="MoveToLoadPose"/>
      <Retry num_failures="5">
        <Grasp item="{item}"/>
      </Retry>
      <Swing swing="{swing}"/>
      <Timeout duration="1">
        <Release at="{released_at}"/>
      </Timeout>
    </Sequence>
  </BehaviorTree>
</root>
