"""The leaves of a tree."""
