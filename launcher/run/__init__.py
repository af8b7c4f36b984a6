"""Running trials, and summing them up."""
