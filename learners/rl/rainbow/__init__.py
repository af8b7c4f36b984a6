"""Rainbow DQN (Hessel et al. 2018), with the elimination of unnecessary actions."""
