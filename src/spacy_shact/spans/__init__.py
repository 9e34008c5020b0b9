"""What is stored on a Doc, gold or predicted."""
