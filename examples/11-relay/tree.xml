<root BTCPP_format="4">
  <BehaviorTree ID="Relay">
    <Sequence>
      <Learned name="pass" run="runs/curling" arm="left" gripper="left_hand" success="{passed}"/>
      <Learned name="shot" run="runs/shot" arm="right" gripper="right_hand" success="{scored}"/>
      <Score/>
    </Sequence>
  </BehaviorTree>
</root>
