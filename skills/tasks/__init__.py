"""Skills of the papers' tasks."""
