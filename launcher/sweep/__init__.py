"""Many runs that are compared: over learners, settings and seeds."""
