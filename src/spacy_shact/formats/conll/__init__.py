"""Corpora with one token on each line."""
