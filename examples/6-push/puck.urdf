<robot name="puck">
  <link name="puck">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="3e-5" iyy="3e-5" izz="4.5e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><cylinder radius="0.03" length="0.02"/></geometry></collision>
    <visual>
      <geometry><cylinder radius="0.03" length="0.02"/></geometry>
      <material name="red"><color rgba="1 0 0 1"/></material>
    </visual>
  </link>
</robot>
