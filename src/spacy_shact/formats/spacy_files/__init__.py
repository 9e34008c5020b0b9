"""spaCy's own file formats."""
