"""Perception that is taught by example, on public photographs and on renders."""
