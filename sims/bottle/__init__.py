"""The world of the bottle flip, and its cameras."""
