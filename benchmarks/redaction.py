"""What `redact` leaves of CoNLL-2003's people and organisations, beside masking the plain results.

python -m benchmarks.redaction CORPORA dev|test
"""

import sys
from pathlib import Path

import spacy_shact

from .accuracy.runs import trained
from .accuracy.tables import OURS, TABLES
from .meters import keep
from .places import data_file

_COUNTS = (
    "mentions",
    "mentions_left",
    "entities",
    "entities_left",
    "words_masked",
    "words_in_vain",
)

if __name__ == "__main__":
    corpora, split = Path(sys.argv[1]), sys.argv[2]
    for run in (TABLES["teachers"][0], OURS["conll2003"]):
        model, gold = trained(run, corpora), data_file("conll2003", split)
        own = spacy_shact.evaluate(model, gold, redact_labels="PER,ORG").scores["redaction"]
        rows = {"redact": own, "results_alone": own["results_alone"]}
        figures = {name: {count: row[count] for count in _COUNTS} for name, row in rows.items()}
        keep("redaction", f"{run.name}-{split}", {"threshold": own["threshold"], **figures})
