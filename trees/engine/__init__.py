"""Reading, checking and ticking behaviour trees."""
