"""The simulated arm, gripper and camera that the throwing tasks share."""
