"""Bicycles, many at once."""
