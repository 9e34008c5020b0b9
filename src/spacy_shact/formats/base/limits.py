"""The largest input that `convert` reads. Time and memory are linear below these limits."""

PYTHON_CHARS = 20_000_000  # of a file that is a Python list
LABELS = 20_000
LABEL_LENGTH = 200
ATTRIBUTE_VALUES = 50  # an attribute with more is taken for free text
SPANS = 500_000  # in one document
COVERAGE = 1_000  # how many times over a document's spans may cover its text
UNPACKED_BYTES = 1_000_000_000  # of one input
ARCHIVE_DEPTH = 2  # INCEpTION's export is a zip of zips
COLUMNS = 1_000
GAP = 10_000  # characters between two passages, in a file that leaves them out

TOO_LARGE = (
    f"it unpacks to more than {UNPACKED_BYTES:,} bytes, which is the limit. Unpack it, and "
    "convert its files in several runs."
)
