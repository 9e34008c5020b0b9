"""The numbers and names that several layers agree on."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

SENTENCIZER = "shact_sentencizer"  # the name of its factory
# A target of this or more counts as a gold span.
SURE = 0.5
# Scores below this are left out of a Doc's candidates, and of what users see.
SCORE_FLOOR = 0.01
# Of a discontinuous mention: the most words in or between fragments, and the most fragments.
REACH, MAX_FRAGMENTS = 64, 8
