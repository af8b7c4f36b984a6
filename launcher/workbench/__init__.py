"""For the person at the rig: doctor, calibrate, teach and capture."""
