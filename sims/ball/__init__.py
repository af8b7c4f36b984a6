"""The world of the ball throw, its goal and its camera."""
