"""Drivers of real cameras."""
