"""The tasks, and the loading, checking and ticking of their trees."""
