"""Metrics, error causes and comparisons."""
