"""Choosing the texts to annotate next, for `suggest`."""
