"""The texts that `suggest` chooses from: each distinct text that is not annotated yet."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..bulk.inputs import Source
from ..bulk.isolate_errors import annotate
from ..bulk.job import Shard
from ..bulk.shard_reader import Row, RowReader
from .selection import Chooser, Profile, fingerprint


class Place(NamedTuple):
    shard: int
    row: int


@dataclass
class Pool:
    nlp: Language
    spans_key: str
    source: Source
    shards: list[Shard]
    chooser: Chooser = field(default_factory=Chooser)
    passed_over: Counter[str] = field(default_factory=Counter)
    errors: list[dict[str, Any]] = field(default_factory=list)
    _annotated: set[int] = field(default_factory=set)

    def exclude(self, texts: Iterable[str]) -> int:
        """RETURNS how many texts there were."""
        n_texts = 0
        for text in texts:
            self._annotated.add(fingerprint(text))
            self.chooser.note_annotated(Profile.of_words(self.nlp.make_doc(text)))
            n_texts += 1
        return n_texts

    def survey(self, most: int | None) -> list[Place]:
        """RETURNS the texts to choose from, in order. If there are more than `most`, a sample."""
        reader, seen, places = RowReader(self.source, self.nlp.vocab), set(), []
        for shard in self.shards:
            with self.nlp.memory_zone():
                for number, row in enumerate(reader.read(shard)):
                    text = row.content if isinstance(row.content, str) else row.content.text
                    if row.fault is not None:
                        self.errors.append(row.as_error())
                    elif not text.strip():
                        self.passed_over["empty"] += 1
                    elif (key := fingerprint(text)) in self._annotated:
                        self.passed_over["annotated already"] += 1
                    elif key in seen:
                        self.passed_over["duplicate"] += 1
                    else:
                        seen.add(key)
                        places.append(Place(shard.number, number))
        if most is not None and len(places) > most:
            self.passed_over["beyond --sample"] = len(places) - most
            places = sorted(random.Random(0).sample(places, most))
        return places

    def profiles(self, places: list[Place]) -> Iterator[tuple[Place, Profile]]:
        reader = RowReader(self.source, self.nlp.vocab)
        for _, group in groupby(places, key=lambda place: place.shard):
            with self.nlp.memory_zone():
                for place, _, doc in self._predict(reader, list(group)):
                    yield place, Profile.of_prediction(doc, self.spans_key)

    def results(self, places: list[Place]) -> dict[Place, tuple[Any, Doc]]:
        """Run the pipeline again on the few that were chosen. RETURNS their ids and Docs."""
        reader = RowReader(self.source, self.nlp.vocab)
        return {
            place: (row.id, doc)
            for _, group in groupby(sorted(places), key=lambda place: place.shard)
            for place, row, doc in self._predict(reader, list(group))
        }

    def _predict(self, reader: RowReader, places: list[Place]) -> Iterator[tuple[Place, Row, Doc]]:
        """places: all in one shard."""
        shard_rows = reader.read(self.shards[places[0].shard])
        rows = [shard_rows[place.row] for place in places]
        place_of = {id(row): place for row, place in zip(rows, places, strict=True)}
        for row, doc in annotate(self.nlp, rows):
            yield place_of[id(row)], row, doc
        self.errors += [row.as_error() for row in rows if row.fault is not None]
