"""What a deliberation is told besides its question."""
