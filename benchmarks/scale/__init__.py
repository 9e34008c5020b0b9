"""Long documents, deep stacks and large collections: `python -m benchmarks.scale NAME`."""
