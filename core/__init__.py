"""What every floor shares: errors, clock, seeding, spaces, the trial record, the registry."""
