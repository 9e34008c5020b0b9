"""From Docs to segments, windows and the arrays that a model takes."""
