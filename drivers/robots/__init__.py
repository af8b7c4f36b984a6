"""Models of arms: kinematics, limits and trajectories."""
