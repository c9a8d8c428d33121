"""The steps of a tick, one to a file. `tick.py` calls them in order."""
