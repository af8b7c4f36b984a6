"""Measuring a thrown ball or bottle from a side view."""
