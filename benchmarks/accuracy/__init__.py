"""Accuracy: `python -m benchmarks.accuracy TABLE --corpora FOLDER`."""
