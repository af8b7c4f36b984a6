"""The ball-throw paper's network, which predicts success."""
