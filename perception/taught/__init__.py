"""Perception that a user teaches by example: objects from clicks, and success from labels."""
