"""One thin adapter per wire format, and what a call costs."""
