"""The component: predict, annotate, update and score."""
