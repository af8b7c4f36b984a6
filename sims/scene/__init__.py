"""The world `scene`: any arms, grippers, cameras and objects from a rig file, with forces."""
