"""The drivers that talk to our firmware: the throwing arm, its gripper and the goal."""
