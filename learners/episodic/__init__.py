"""Learners that make one decision a trial."""
