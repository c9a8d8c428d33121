"""`watch` and `schedule`."""
