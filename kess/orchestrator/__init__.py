"""One tick: pick, deliberate, publish."""
