"""What readers give. All offsets count Python's characters, end exclusive."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from spacy.tokens import Doc

from .input_file import BrokenFile
from .mention import Details, Extent, RawMention

MAX_SPANS = 500_000  # in one document
MAX_COVERAGE = 1_000  # how many times over a document's spans may cover its text
MAX_GAP = 10_000  # characters between two passages, in a file that leaves them out
# The field that says why a text went out for review. Tools give it back with the review.
DISPUTED = "disputed_spans"


@dataclass
class LayerSpan:
    """A span of INCEpTION's, before one of its features is chosen for the label."""

    layer: str
    extent: Extent
    place: str
    features: dict[str, list[str]] = field(default_factory=dict)
    details: Details = field(default_factory=Details)


@dataclass
class Authorship:
    """How one annotator's version of a text came about."""

    key: Hashable  # the versions with one key are one document
    annotator: str
    project: str | None = None  # shared by annotators who are known to have had the same labels
    is_final: bool = False  # reviewed, curated or marked as the ground truth
    rejected: list[RawMention] | None = None  # not None for a yes/no question


@dataclass
class Document:
    text: str
    mentions: list[RawMention]
    place: str
    id: Any
    tokens: list[Extent] | None = None  # the file's own
    has_spaces: bool = True  # False if the file has only words, which `text` joins
    sentence_starts: list[int] = field(default_factory=list)
    origin: str = ""  # the export that it is a part of: a file, or a folder
    provenance: Authorship | None = None
    # Whether a text without mentions is known to have none, and was not just passed over.
    is_confirmed: bool = True
    mark: Any = None  # if it went out as a suggestion
    was_in_tool: bool = True  # False if nothing but a change to it could show a person's work
    has_lost_all: bool = False  # it had mentions, but none of them fit its text
    is_partial: bool = False  # it may have more mentions, of any label
    annotated_labels: list[str] | None = None
    layered: list[LayerSpan] = field(default_factory=list)  # until a layer is chosen
    doc: Doc | None = None  # from a .spacy file, to be kept with all that is on it
    spans_key: str | None = None  # where that Doc has its gold
    attrs: dict[str, Any] = field(default_factory=dict)  # of its span group
    kinds: set[str] = field(default_factory=set)  # of details, that it was annotated for
    # Of a merged text: the passes of each of its versions, the one that is kept first.
    versions: list[list["Document"]] = field(default_factory=list)
    corrected: list["Document"] = field(default_factory=list)  # the passes that later ones replace
    has_gold: bool = True
    tool: str = ""


def from_words(
    words: Sequence[str],
    mentions: Iterable[RawMention],
    place: str,
    id: Any,
    text: str | None = None,
) -> Document:
    """One sentence. mentions: in words. text: the raw text, used if the words spell it."""
    tokens = locate(words, text) if text else None
    has_spaces = tokens is not None
    if tokens is None or text is None:
        text = "".join(word + " " for word in words)
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        tokens = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    in_chars = [
        m.at(tuple((tokens[start][0], tokens[end - 1][1]) for start, end in m.fragments))
        for m in mentions
    ]
    return Document(text, in_chars, place, id, tokens, has_spaces, sentence_starts=[0])


def locate(words: Iterable[str], text: str) -> list[Extent] | None:
    """RETURNS where each word stands, or None unless they spell the text: wordpieces do not."""
    tokens, position = [], 0
    for word in words:
        start = text.find(word, position)
        if start < 0 or text[position:start].strip():
            return None
        position = start + len(word)
        tokens.append((start, position))
    return None if text[position:].strip() else tokens


def join(parts: Sequence[Document], id: Any) -> Document:
    """Sentences or passages, as one document."""
    if len(parts) == 1:
        return replace(parts[0], id=id)
    whole = Document("", [], parts[0].place, id, has_spaces=all(p.has_spaces for p in parts))
    texts, tokens, offset = [], [], 0
    for part in parts:
        whole.mentions += [mention.moved(offset) for mention in part.mentions]
        whole.sentence_starts += [offset + start for start in part.sentence_starts]
        tokens += [(offset + start, offset + end) for start, end in part.tokens or []]
        is_open = part.has_spaces and part is not parts[-1] and not part.text[-1:].isspace()
        texts.append(part.text + " " * is_open)
        offset += len(texts[-1])
    whole.text, whole.tokens = "".join(texts), tokens or None
    return whole


def check_size(text: str, mentions: Sequence[RawMention], place: str) -> None:
    if len(mentions) > MAX_SPANS:
        raise BrokenFile(
            place,
            f"the document has {len(mentions):,} spans, and the limit is {MAX_SPANS:,}. "
            "Split it into smaller documents.",
        )
    size = len(text)
    covered = sum(e - s for m in mentions for s, e in m.fragments if 0 <= s < e <= 4 * size)
    if covered > MAX_COVERAGE * size:
        raise BrokenFile(
            place,
            f"the spans cover the text {covered // size:,} times over, and the limit is "
            f"{MAX_COVERAGE:,}. Check that their offsets are right.",
        )


def padding(n_characters: int, place: str) -> str:
    """The blanks between two passages, in formats that give only where each starts."""
    if n_characters > MAX_GAP:
        raise BrokenFile(
            place,
            f"the offset is {n_characters:,} characters past the text before it, and the limit "
            f"is {MAX_GAP:,}. Check the offsets, or export the whole text.",
        )
    return " " * n_characters
