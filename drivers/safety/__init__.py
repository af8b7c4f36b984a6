"""Stopping a real rig, whatever its run is stuck in."""
