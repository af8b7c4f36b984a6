"""Learners for continuous actions. Their networks are too small for torch to pay its way."""
