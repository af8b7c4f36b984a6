"""Physical constants, in SI units."""

GRAVITY = 9.81
