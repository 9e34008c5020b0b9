"""The component: segments, windows, gold, decoding and scoring."""
