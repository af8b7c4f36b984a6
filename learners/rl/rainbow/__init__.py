"""Rainbow (Hessel et al. 2018) with the elimination of actions, and the DQN that it grew from."""
