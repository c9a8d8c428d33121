"""`proposal`, `correct` and `retract`."""
