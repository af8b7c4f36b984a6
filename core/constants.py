"""Facts of nature, in SI units."""

GRAVITY = 9.81
