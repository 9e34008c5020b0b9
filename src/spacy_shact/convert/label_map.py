"""Keeping, renaming and checking labels."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import ShactError
from ..formats.base.document import Document
from ..formats.base.input_file import BrokenFile
from ..formats.base.mention import RawMention
from ..formats.base.options import split_names
from ..formats.base.skip_log import SkipLog

MAX_LABELS, MAX_LABEL_LENGTH = 20_000, 200
UNUSED_LABEL = "label of --labels that the input does not have"
_BROKEN = re.compile(
    "|".join(
        [
            r"[BIESLU][-_]|[-:,;].*",  # half of a tag
            r"[BI]\s?[-_ ]\s?[A-Z]{3,}.*|[BI]\s?[.:–—−].+|[BI](PER|LOC|ORG|GPE|MISC)",  # a prefix
            r".*[ ,;/+][BI]-[A-Z]{3}.*|.*[,;|]",  # the next cell's tag or separator
            r".*\[\d+\]|\([^)]*|.*\*\)?",  # the notations of WebAnno and of CoNLL-2012
        ]
    )
)
_PREFIXED = re.compile(r"([BI])([-_ ]?)(.{2,})")


@dataclass
class LabelChoice:
    """The value of --labels."""

    names: dict[str, str]
    keeps_others: bool = True

    @classmethod
    def parse(cls, value: Iterable[str]) -> "LabelChoice":
        items = split_names(value)
        names: dict[str, str] = {}
        for item in (item for item in items if item != "*"):
            old, equals, new = (part.strip() for part in item.partition("="))
            if not old or (equals and not new) or names.setdefault(old, new or old) != (new or old):
                raise ShactError(
                    f"--labels has {item!r}. List each label once, as in PER,GPE=LOC, which "
                    "keeps PER and renames GPE."
                )
        return cls(names, keeps_others=not items or "*" in items)

    def rename(self, label: str) -> str | None:
        return self.names.get(label, self.names.get("*", label if self.keeps_others else None))

    def with_new_names(self) -> list[str]:
        """RETURNS the value for gold beside a teacher, which may have the new names already."""
        names = {new: new for new in self.names.values()} | self.names
        return [f"{old}={new}" for old, new in names.items()] + ["*"] * bool(
            names and self.keeps_others
        )

    def apply(self, documents: Sequence[Document], log: SkipLog) -> None:
        found: dict[str, str] = {}
        for mention in (mention for document in documents for mention in document.mentions):
            found.setdefault(mention.label, mention.place)
        kept = {label: place for label, place in found.items() if self.rename(label)}
        listed = dict.fromkeys(kept, self.names["*"]) if "*" in self.names else {}
        _check(kept, listed | self.names, log)
        for label in sorted(self.names.keys() - {*found, "*"}):
            log.note(UNUSED_LABEL, label)
        if not self.names:
            return
        for document in documents:
            for mention in document.mentions:
                if mention.label not in kept:
                    log.lose("span whose label --labels leaves out", mention.place, mention.label)
            document.mentions = self._renamed(document.mentions)
            if document.provenance and document.provenance.rejected:
                document.provenance.rejected = self._renamed(document.provenance.rejected)
            if document.annotated_labels is not None:
                renamed = map(self.rename, document.annotated_labels)
                document.annotated_labels = sorted(set(filter(None, renamed)))

    def _renamed(self, mentions: list[RawMention]) -> list[RawMention]:
        return [replace(m, label=label) for m in mentions if (label := self.rename(m.label))]


def _check(places: Mapping[str, str], listed: Mapping[str, str], log: SkipLog) -> None:
    """places: where each label is first used. A label that the user lists is taken as it is."""
    if (n_labels := len({listed.get(label, label) for label in places})) > MAX_LABELS:
        raise ShactError(
            f"The input has {n_labels:,} labels, and the limit is {MAX_LABELS:,}. Check that "
            "they are labels, and choose some with --labels."
        )
    spellings: dict[str, str] = {}
    for label, place in places.items():
        if len(label) > MAX_LABEL_LENGTH:
            cause = f"a label has {len(label):,} characters, and the limit is {MAX_LABEL_LENGTH}."
            raise BrokenFile(place, cause)
        if re.search("[\ud800-\udfff]", label):
            raise BrokenFile(place, f"the label {label!r} has half of an emoji. Remove it.")
        if label not in listed and _is_broken(label, places):
            raise BrokenFile(
                place,
                f"the label {label!r} looks like a broken tag. Correct it in the file. If it is "
                "meant, list it in --labels, which can also rename it: --labels '*,OLD=NEW'.",
            )
        letters = re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", label).casefold())
        if label not in listed and (other := spellings.setdefault(letters, label)) != label:
            reason = "label that is spelt almost like another (--labels can join them)"
            log.note(reason, place, f"{label} and {other}")


def _is_broken(label: str, labels: Mapping[str, object]) -> bool:
    """Labels such as B-cell, BRIDGE and the O of P, I, C and O are fine."""
    if label in ("O", "0"):
        return not any(len(other) == 1 and other not in "O0" for other in labels)
    if match := _PREFIXED.fullmatch(label):
        _, dash, rest = match.groups()
        has_twin = all(f"{prefix}{dash}{rest}" in labels for prefix in "BI")
        if has_twin or (dash and rest[0].isupper() and rest in labels):
            return True
    return bool(_BROKEN.fullmatch(label))
