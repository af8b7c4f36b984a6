"""Learners: services that a tree calls. They know nothing of trees or devices."""
