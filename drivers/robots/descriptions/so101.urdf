<?xml version="1.0"?>
<!-- The SO-101 follower. Joint frames, ranges, masses and inertias are those that TheRobotStudio publishes
     in SO-ARM100 (Apache-2.0), for LeRobot's calibration, with zero in the middle of each range. Each shape is a box
     around a part. The servos give 2.94 N·m, and reach 4.8 rad/s unloaded, of which 4 is allowed here. -->
<robot name="so101">
  <link name="base_link">
    <inertial>
      <mass value="0.147"/><origin xyz="0.01372 -5e-05 0.03348"/>
      <inertia ixx="0.000115" iyy="0.000136" izz="0.00013" ixy="-4.6e-07" ixz="4.97e-06" iyz="9.75e-08"/>
    </inertial>
    <collision><origin xyz="0.0168 0 0.01"/><geometry><box size="0.0956 0.111 0.02"/></geometry></collision>
    <collision><origin xyz="0.011 0 0.0448"/><geometry><box size="0.084 0.096 0.0496"/></geometry></collision>
  </link>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0.038835 0 0.0624" rpy="3.14159265 0 -3.14159265"/>
    <axis xyz="0 0 1"/><limit lower="-1.91986" upper="1.91986" velocity="4" effort="2.94"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <mass value="0.1"/><origin xyz="-0.03076 -2e-05 -0.02527"/>
      <inertia ixx="8.38e-05" iyy="8.1e-05" izz="2.4e-05" ixy="7.56e-08" ixz="-1.16e-06" iyz="1.55e-07"/>
    </inertial>
    <collision><origin xyz="-0.0192 0.00115 0.0041"/><geometry><box size="0.0628 0.0551 0.0842"/></geometry></collision>
    <collision><origin xyz="-0.0304 0 -0.0512"/><geometry><box size="0.0248 0.0396 0.0264"/></geometry></collision>
  </link>
  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="-0.030399 -0.018278 -0.0542" rpy="-1.57079633 -1.57079633 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.74533" upper="1.74533" velocity="4" effort="2.94"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <mass value="0.103"/><origin xyz="-0.08985 -0.00838 0.01841"/>
      <inertia ixx="4.08e-05" iyy="0.000147" izz="0.000142" ixy="-1.98e-05" ixz="-4.03e-08" iyz="8.97e-09"/>
    </inertial>
    <collision><origin xyz="-0.0591 -0.00025 0.02015"/><geometry><box size="0.1422 0.0245 0.0673"/></geometry></collision>
    <collision><origin xyz="-0.1126 -0.02535 0.0183"/><geometry><box size="0.0248 0.0257 0.0396"/></geometry></collision>
  </link>
  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm_link"/><child link="lower_arm_link"/>
    <origin xyz="-0.11257 -0.028 0" rpy="0 0 1.57079633"/>
    <axis xyz="0 0 1"/><limit lower="-1.69" upper="1.69" velocity="4" effort="2.94"/>
  </joint>
  <link name="lower_arm_link">
    <inertial>
      <mass value="0.104"/><origin xyz="-0.09807 0.00324 0.01828"/>
      <inertia ixx="2.87e-05" iyy="0.00016" izz="0.000145" ixy="7.41e-06" ixz="1.26e-06" iyz="-4.9e-08"/>
    </inertial>
    <collision><origin xyz="-0.03935 0 0.0202"/><geometry><box size="0.1027 0.024 0.0644"/></geometry></collision>
    <collision><origin xyz="-0.1179 0.00345 0.0202"/><geometry><box size="0.0544 0.0369 0.0644"/></geometry></collision>
  </link>
  <joint name="wrist_flex" type="revolute">
    <parent link="lower_arm_link"/><child link="wrist_link"/>
    <origin xyz="-0.1349 0.0052 0" rpy="0 0 -1.57079633"/>
    <axis xyz="0 0 1"/><limit lower="-1.65806" upper="1.65806" velocity="4" effort="2.94"/>
  </joint>
  <link name="wrist_link">
    <inertial>
      <mass value="0.079"/><origin xyz="-0.0001 -0.03861 0.02812"/>
      <inertia ixx="3.68e-05" iyy="2.54e-05" izz="2.1e-05" ixy="1.79e-08" ixz="-5.28e-08" iyz="3.64e-06"/>
    </inertial>
    <collision><origin xyz="-0.00215 -0.0269 0.02215"/><geometry><box size="0.0357 0.0778 0.0623"/></geometry></collision>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link"/><child link="gripper_link"/>
    <origin xyz="0 -0.0611 0.0181" rpy="1.57079633 0.0486795 3.14159265"/>
    <axis xyz="0 0 1"/><limit lower="-2.74385" upper="2.84121" velocity="4" effort="2.94"/>
  </joint>
  <link name="gripper_link">
    <inertial>
      <mass value="0.087"/><origin xyz="0.00021 0.00025 -0.02519"/>
      <inertia ixx="2.75e-05" iyy="4.34e-05" izz="3.45e-05" ixy="-3.35e-07" ixz="-5.74e-06" iyz="-5.18e-08"/>
    </inertial>
    <collision><origin xyz="-0.0024 -0.002 -0.0195"/><geometry><box size="0.0656 0.052 0.041"/></geometry></collision>
    <collision><origin xyz="-0.0234 -0.0002 -0.055"/><geometry><box size="0.0236 0.0282 0.03"/></geometry></collision>
    <collision><origin xyz="-0.0157 0 -0.0872"/><geometry><box size="0.0156 0.016 0.0344"/></geometry></collision>
  </link>
  <joint name="gripper" type="revolute">
    <parent link="gripper_link"/><child link="jaw_link"/>
    <origin xyz="0.0202 0.0188 -0.0234" rpy="1.57079633 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-0.174533" upper="1.74533" velocity="4" effort="1.47"/>
  </joint>
  <link name="jaw_link">
    <inertial>
      <mass value="0.012"/><origin xyz="-0.00157 -0.03002 0.01928"/>
      <inertia ixx="6.61e-06" iyy="1.89e-06" izz="5.29e-06" ixy="-3.2e-07" ixz="-5.91e-09" iyz="-1.1e-07"/>
    </inertial>
    <collision><origin xyz="0 -0.01 0.0189"/><geometry><box size="0.02 0.04 0.048"/></geometry></collision>
    <collision><origin xyz="-0.0009 -0.045 0.019"/><geometry><box size="0.0148 0.03 0.019"/></geometry></collision>
    <collision><origin xyz="-0.0052 -0.071 0.0189"/><geometry><box size="0.0142 0.022 0.0146"/></geometry></collision>
  </link>
  <!-- On the fixed finger's face, 6 mm from its tip. The jaw opens along y. -->
  <joint name="tcp_joint" type="fixed">
    <parent link="gripper_link"/><child link="tcp"/>
    <origin xyz="-0.0079 -0.000218 -0.098127" rpy="3.14159265 0 1.57079633"/>
  </joint>
  <link name="tcp"/>
</robot>
