"""`kess annotate`: the orchestrator files older documents, in batches."""
