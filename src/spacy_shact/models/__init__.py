"""The torch modules, and the Thinc wrapper that spaCy trains and saves."""
