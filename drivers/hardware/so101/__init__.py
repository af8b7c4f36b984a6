"""The SO-101: its arm, its gripper and its leader arm, on Feetech STS3215 servos."""
