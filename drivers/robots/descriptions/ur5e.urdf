<?xml version="1.0"?>
<!-- The Universal Robots UR5e. Its Denavit-Hartenberg parameters, limits, masses and inertias are those that the
     maker publishes in Universal_Robots_ROS2_Description (BSD-3-Clause). Each shape is a cylinder around a housing or tube. -->
<robot name="ur5e">
  <link name="base_link">
    <inertial>
      <mass value="4"/><origin xyz="0 0 0"/>
      <inertia ixx="0.00443" iyy="0.00443" izz="0.0072" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.04955"/><geometry><cylinder radius="0.0755" length="0.0991"/></geometry></collision>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.1625" rpy="0 0 3.14159265"/>
    <axis xyz="0 0 1"/><limit lower="-6.28319" upper="6.28319" velocity="3.14159" effort="150"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <mass value="3.761"/><origin xyz="0 -0.00193 -0.02561"/>
      <inertia ixx="0.0103" iyy="0.0103" izz="0.00666" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.0038"/><geometry><cylinder radius="0.0605" length="0.1354"/></geometry></collision>
    <collision><origin xyz="0 -0.0372 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0605" length="0.0744"/></geometry></collision>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="0 0 0" rpy="1.57079633 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.28319" upper="6.28319" velocity="3.14159" effort="150"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <mass value="8.058"/><origin xyz="-0.2125 0 0.11336"/>
      <inertia ixx="0.0151" iyy="0.134" izz="0.134" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.14215"/><geometry><cylinder radius="0.0606" length="0.1355"/></geometry></collision>
    <collision><origin xyz="-0.2125 0 0.138" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.055" length="0.425"/></geometry></collision>
    <collision><origin xyz="-0.425 0 0.13505"/><geometry><cylinder radius="0.0606" length="0.1497"/></geometry></collision>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/>
    <origin xyz="-0.425 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.14159" upper="3.14159" velocity="3.14159" effort="150"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <mass value="2.846"/><origin xyz="-0.2422 0 0.0265"/>
      <inertia ixx="0.00409" iyy="0.0312" izz="0.0312" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.00545"/><geometry><cylinder radius="0.0584" length="0.1099"/></geometry></collision>
    <collision><origin xyz="-0.1961 0 0.007" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.043" length="0.3922"/></geometry></collision>
    <collision><origin xyz="-0.3922 0 0.00545"/><geometry><cylinder radius="0.04" length="0.1099"/></geometry></collision>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/>
    <origin xyz="-0.3922 0 0.1333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.28319" upper="6.28319" velocity="3.14159" effort="28"/>
  </joint>
  <link name="wrist_1_link">
    <inertial>
      <mass value="1.37"/><origin xyz="0 -0.01634 -0.0018"/>
      <inertia ixx="0.00256" iyy="0.00256" izz="0.00219" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.0368"/><geometry><cylinder radius="0.0394" length="0.0736"/></geometry></collision>
    <collision><origin xyz="0 0.00135 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0394" length="0.1099"/></geometry></collision>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/>
    <origin xyz="0 -0.0997 0" rpy="1.57079633 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.28319" upper="6.28319" velocity="3.14159" effort="28"/>
  </joint>
  <link name="wrist_2_link">
    <inertial>
      <mass value="1.3"/><origin xyz="0 0.01634 -0.0018"/>
      <inertia ixx="0.00256" iyy="0.00256" izz="0.00219" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.02305"/><geometry><cylinder radius="0.0394" length="0.0461"/></geometry></collision>
    <collision><origin xyz="0 -0.0018 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0394" length="0.1098"/></geometry></collision>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/>
    <origin xyz="0 0.0996 0" rpy="-1.57079633 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.28319" upper="6.28319" velocity="3.14159" effort="28"/>
  </joint>
  <link name="wrist_3_link">
    <inertial>
      <mass value="0.365"/><origin xyz="0 0 -0.00116"/>
      <inertia ixx="9.89e-05" iyy="9.89e-05" izz="0.000132" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 -0.0229"/><geometry><cylinder radius="0.0435" length="0.0458"/></geometry></collision>
  </link>
  <joint name="tool0_joint" type="fixed">
    <parent link="wrist_3_link"/><child link="tool0"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="tool0"/>
</robot>
