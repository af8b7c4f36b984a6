"""Interfaces of the devices that only the papers' tasks use."""
