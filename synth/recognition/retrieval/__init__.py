"""Index a folder without labels: scene attributes, and search by likeness."""
