"""SHACT: the projection, the classifiers and the outputs."""
