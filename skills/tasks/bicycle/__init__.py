"""Skills of the bicycle."""
