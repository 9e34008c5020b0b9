"""`entities` on gold mentions, beside grouping by equal text, in pairs of mentions of one document.

python -m benchmarks.entities CORPORA dev|test
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations
from pathlib import Path
from zipfile import ZipFile

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

import spacy_shact

from .meters import keep

Place = tuple[int, int]
Gold = tuple[Doc, dict[Place, Hashable]]  # mentions without ids, and what each is a mention of
_BRACKET = re.compile(r"\((\d+)-([a-z]+)[^()]*(\))?|(\d+)\)")


def ncbi(corpora: Path, split: str) -> Iterator[Gold]:
    """With its four labels as one, as it is usually scored."""
    for doc in spacy_shact.read(corpora / "ncbi-disease" / f"{split}.txt", labels="*=Disease"):
        spans = [span for span in doc.spans["shact"] if span.kb_id]
        doc.spans["shact"] = [Span(doc, span.start, span.end, span.label) for span in spans]
        doc.ents = []
        yield doc, {(span.start, span.end): span.kb_id for span in spans}


def gum(corpora: Path, split: str) -> Iterator[Gold]:
    """The mentions whose head is a proper noun. Every other document is dev."""
    with ZipFile(corpora / "many-types" / "gum.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".conllu"))
        for name in names[split == "test" :: 2]:
            yield _gum_document(archive.read(name).decode())


def _gum_document(text: str) -> Gold:
    rows = [line.split("\t") for line in text.splitlines() if re.match(r"\d+\t", line)]
    doc = Doc(Vocab(), [row[1] for row in rows], ["SpaceAfter=No" not in row[9] for row in rows])
    heads = [i + int(row[6]) - int(row[0]) if row[6] != "0" else -1 for i, row in enumerate(rows)]
    opened, spans, gold = defaultdict(list), [], dict[Place, Hashable]()
    for i, row in enumerate(rows):
        brackets = "".join(re.findall(r"Entity=([^|]*)", row[9]))
        for opens, label, closes_at_once, closes in _BRACKET.findall(brackets):
            if opens:
                opened[opens].append((i, label))
            if (number := opens if closes_at_once else closes) and opened[number]:
                start, label = opened[number].pop()
                head = next(j for j in range(start, i + 1) if not start <= heads[j] <= i)
                if rows[head][3] == "PROPN" and (start, i + 1) not in gold:
                    spans.append(Span(doc, start, i + 1, label))
                    gold[start, i + 1] = number
    doc.spans["shact"] = spans
    return doc, gold


def pairs_of(groups: dict[Place, Hashable]) -> set[tuple[Place, Place]]:
    members = defaultdict(list)
    for place in sorted(groups):
        members[groups[place]].append(place)
    return {pair for own in members.values() for pair in combinations(own, 2)}


def groupings(doc: Doc) -> dict[str, dict[Place, Hashable]]:
    found = (
        (number, mention.fragments[0])
        for number, entity in enumerate(spacy_shact.entities(doc))
        for mention in entity.mentions
    )
    return {
        "equal_text": {(s.start, s.end): (s.text, s.label) for s in doc.spans["shact"]},
        "entities": {(span.start, span.end): number for number, span in found},
    }


def score(docs: Iterator[Gold]) -> dict[str, float]:
    n = Counter[str]()
    for doc, gold in docs:
        wanted, found = pairs_of(gold), {x: pairs_of(own) for x, own in groupings(doc).items()}
        missed = wanted - found["equal_text"]
        n.update(gold=len(wanted), missed=len(missed), regained=len(missed & found["entities"]))
        for name, pairs in found.items():
            n.update({name: len(pairs), f"{name}_right": len(pairs & wanted)})
    figures = {"missed_pairs_found": n["regained"] / n["missed"]}
    for name in found:
        right = n[f"{name}_right"]
        figures |= {f"{name}_p": right / n[name], f"{name}_r": right / n["gold"]}
    return {name: round(100 * share, 1) for name, share in figures.items()}


if __name__ == "__main__":
    corpora, split = Path(sys.argv[1]), sys.argv[2]
    for read in (ncbi, gum):
        keep("entities", f"{read.__name__}-{split}", score(read(corpora, split)))
