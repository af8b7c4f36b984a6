"""From a task, a rig file and settings to a checked setup."""
