"""What it takes to call models: connections, prompts and the budget."""
