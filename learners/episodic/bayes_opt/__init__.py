"""Bayesian optimisation from measurements, a reward or one bit, with or without a context."""
