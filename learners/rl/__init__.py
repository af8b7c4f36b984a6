"""Reinforcement learners, which make many decisions a trial."""
