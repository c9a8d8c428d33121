"""The tools themselves: files and the web, read-only, with secrets masked."""
