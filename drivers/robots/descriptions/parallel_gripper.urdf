<?xml version="1.0"?>
<!-- A parallel gripper with a Robotiq 2F-85's length, stroke and mass, made of boxes. Its tool centre point
     is between the fingers, 8 mm from their tips. -->
<robot name="parallel_gripper">
  <link name="tool_mount"/>
  <joint name="parallel_gripper_joint" type="fixed">
    <parent link="tool_mount"/><child link="parallel_gripper_palm"/>
  </joint>
  <link name="parallel_gripper_palm">
    <inertial>
      <mass value="0.8"/><origin xyz="0 0 0.05"/>
      <inertia ixx="0.0017" iyy="0.001" izz="0.0014" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.05"/><geometry><box size="0.075 0.125 0.1"/></geometry></collision>
  </link>
  <joint name="parallel_gripper_left_joint" type="prismatic">
    <parent link="parallel_gripper_palm"/><child link="parallel_gripper_left_finger"/>
    <origin xyz="0 0 0.1" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="0.0425" velocity="0.075" effort="40"/>
  </joint>
  <link name="parallel_gripper_left_finger">
    <inertial>
      <mass value="0.05"/><origin xyz="0 0.006 0.03"/>
      <inertia ixx="1.6e-05" iyy="1.7e-05" izz="2.6e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0.006 0.03"/><geometry><box size="0.022 0.012 0.06"/></geometry></collision>
  </link>
  <joint name="parallel_gripper_right_joint" type="prismatic">
    <parent link="parallel_gripper_palm"/><child link="parallel_gripper_right_finger"/>
    <origin xyz="0 0 0.1" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/><limit lower="0" upper="0.0425" velocity="0.075" effort="40"/>
    <mimic joint="parallel_gripper_left_joint"/>
  </joint>
  <link name="parallel_gripper_right_finger">
    <inertial>
      <mass value="0.05"/><origin xyz="0 -0.006 0.03"/>
      <inertia ixx="1.6e-05" iyy="1.7e-05" izz="2.6e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 -0.006 0.03"/><geometry><box size="0.022 0.012 0.06"/></geometry></collision>
  </link>
  <joint name="parallel_gripper_tcp_joint" type="fixed">
    <parent link="parallel_gripper_palm"/><child link="parallel_gripper_tcp"/>
    <origin xyz="0 0 0.152" rpy="0 0 0"/>
  </joint>
  <link name="parallel_gripper_tcp"/>
</robot>
