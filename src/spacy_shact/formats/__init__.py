"""Annotation files in and out: one module for each tool or format, listed in `registry`."""
