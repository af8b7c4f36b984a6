"""Seeing a desk: which pixel is what, and where each thing is."""
