"""From annotation files to Docs: archives, annotators and splits."""
