"""The simulated bicycle: its dynamics, its world, its driver and its Gymnasium environments."""
