"""Writing a trained pipeline as a wheel that needs no torch."""
