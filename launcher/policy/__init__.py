"""Using what a run has learned, away from its rig."""
