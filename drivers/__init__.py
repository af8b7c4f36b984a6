"""The rig, the device interfaces and their real drivers. Everything here is in SI units."""
