"""Perception for the tidy-up: segmenting a picture of a desk, and locating its objects."""
