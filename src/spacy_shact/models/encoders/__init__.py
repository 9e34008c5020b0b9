"""Text to states: pieces, encoder families and the listener."""
