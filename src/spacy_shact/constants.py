"""The numbers and names that several layers agree on."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

SENTENCIZER = "shact_sentencizer"  # the name of its factory
# A target of this or more counts as a gold span.
SURE = 0.5
# Scores below this are left out of a Doc's candidates, and of what users see.
SCORE_FLOOR = 0.01
# The lowest score that `redact` masks, unless training chose a lower one. Then those to try.
RECALL_THRESHOLD = 0.1
RECALL_THRESHOLDS = (0.9, 0.7, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01)
TAUGHT_SCORES = (
    "The dev set has a teacher's labels and no gold. So these scores measure agreement with the "
    "teacher, and not how often the model is right."
)
# Of a discontinuous mention: the most words in or between fragments, and the most fragments.
REACH, MAX_FRAGMENTS = 64, 8
