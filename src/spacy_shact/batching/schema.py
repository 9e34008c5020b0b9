"""What a model can say: its labels, and which of them take which attributes and relations."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy

from ..spans.annotation import Annotation

AttributeType = tuple[str, str, bool | str]  # a mention's label, the attribute's name, its value
RelationType = tuple[str, str, str]  # the head's label, the relation's, the tail's


@dataclass(frozen=True)
class Schema:
    """Each part only grows at its end, so a model's outputs keep their meaning."""

    labels: tuple[str, ...]
    attribute_types: tuple[AttributeType, ...] = ()
    relation_types: tuple[RelationType, ...] = ()

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        attributes, relations = saved["attribute_types"], saved["relation_types"]
        return cls(tuple(saved["labels"]), (*map(tuple, attributes),), (*map(tuple, relations),))

    def to_dict(self) -> dict[str, list]:
        return {
            "labels": list(self.labels),
            "attribute_types": list(map(list, self.attribute_types)),
            "relation_types": list(map(list, self.relation_types)),
        }

    @cached_property
    def label_ids(self) -> dict[str, int]:
        return _numbered(self.labels)

    @cached_property
    def attribute_values(self) -> dict[tuple[str, bool | str], int]:
        """The output of each name and value."""
        return _numbered((name, value) for _, name, value in self.attribute_types)

    @cached_property
    def attribute_names(self) -> numpy.ndarray:
        """(n_attribute_values,): the number of each value's name."""
        names = _numbered(name for name, _ in self.attribute_values)
        return numpy.array([names[name] for name, _ in self.attribute_values], dtype=numpy.int64)

    @cached_property
    def relation_labels(self) -> dict[str, int]:
        return _numbered(label for _, label, _ in self.relation_types)

    @cached_property
    def allows_attribute(self) -> numpy.ndarray:
        """(n_labels, n_attribute_values)."""
        allowed = numpy.zeros((len(self.labels), len(self.attribute_values)), dtype=bool)
        for label, name, value in self.attribute_types:
            allowed[self.label_ids[label], self.attribute_values[name, value]] = True
        return allowed

    @cached_property
    def allows_relation(self) -> numpy.ndarray:
        """(n_labels, n_labels, n_relation_labels), by head and then tail."""
        allowed = numpy.zeros((*[len(self.labels)] * 2, len(self.relation_labels)), dtype=bool)
        for head, label, tail in self.relation_types:
            allowed[self.label_ids[head], self.label_ids[tail], self.relation_labels[label]] = True
        return allowed

    def lacks(self, golds: Iterable[Annotation]) -> "Schema":
        """RETURNS the labels, attributes and relations of this gold that are not here."""
        labels: set[str] = set()
        attributes: set[AttributeType] = set()
        relations: set[RelationType] = set()
        for gold in golds:
            labels |= gold.labels
            for mention, values in (gold.attributes or {}).items():
                attributes.update((mention.label, *pair) for pair in values.items())
            relations.update((h.label, label, t.label) for h, t, label in gold.relations or [])
        return Schema(
            tuple(sorted(labels.difference(self.labels))),
            tuple(sorted(attributes.difference(self.attribute_types), key=repr)),
            tuple(sorted(relations.difference(self.relation_types))),
        )

    def extended(self, golds: Iterable[Annotation]) -> "Schema":
        new = self.lacks(golds)
        return Schema(
            self.labels + new.labels,
            self.attribute_types + new.attribute_types,
            self.relation_types + new.relation_types,
        )


def _numbered(items: Iterable) -> dict:
    return {item: i for i, item in enumerate(dict.fromkeys(items))}
