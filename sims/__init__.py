"""Simulated worlds, and a simulated driver for every device interface."""
