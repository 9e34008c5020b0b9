"""Annotation files in and out: a module for each format, listed in `readers` and `writers`."""
