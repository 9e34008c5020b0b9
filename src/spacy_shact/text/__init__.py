"""Normalisation, words, the tokenizer and the sentencizer."""
