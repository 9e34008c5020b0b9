"""Speed, memory and the export: `python -m benchmarks.speed MODEL CORPUS`, on a quiet machine."""
