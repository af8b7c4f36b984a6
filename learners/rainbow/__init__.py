"""Rainbow DQN (Hessel et al. 2018) on masks, with the elimination of actions."""
