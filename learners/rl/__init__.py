"""Reinforcement learning: learners that make many decisions in a trial."""
