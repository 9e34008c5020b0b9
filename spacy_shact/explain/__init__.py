"""The tree view of a Doc, error causes, pictures and the report."""
