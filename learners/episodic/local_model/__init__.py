"""Policy search with a local linear model of the measurements."""
