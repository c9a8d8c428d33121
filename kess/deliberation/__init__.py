"""The table, the protocols that run on it, and the synthesis. Knows no git and no paths."""
