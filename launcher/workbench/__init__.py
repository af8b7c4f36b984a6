"""For the person at the rig: doctor, calibrate and capture."""
