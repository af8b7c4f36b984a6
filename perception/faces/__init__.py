"""Facial expression recognition: find a face, estimate valence and arousal, name the emotion."""
