"""Skills of the tidy-up."""
