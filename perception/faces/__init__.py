"""From a picture to a face, to valence and arousal, to one of nine emotions."""
