"""Annotating a collection in shards, each of which is written whole or not at all."""
