"""Rebuilds the adapter in src/spacy_shact/models/adapter, whose README.md has the method."""
