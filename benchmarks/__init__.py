"""Benchmarks. Run them from the root of a checkout; docs/benchmarks.md has the method."""
