"""Bayesian inference over the ballistics of a throw."""
