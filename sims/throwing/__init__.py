"""The simulated arm, gripper and operator that the throwing tasks share."""
