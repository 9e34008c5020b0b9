"""`serve`: a pipeline behind HTTP, for Label Studio and other programs."""
