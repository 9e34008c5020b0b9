"""Speed: `python -m benchmarks.speed --corpora FOLDER`, on a quiet machine."""
