"""The flags of `convert`, which are also the keywords of `read`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from ...errors import check_choice
from ...flags import flag
from ...spans.keys import DEFAULT_KEY
from .skip_log import SkipLog

Format = Literal[
    "bioc", "bionlp", "brat", "columns", "conll2012", "conllu", "doccano", "docred", "dygie",
    "gliner", "i2b2", "iob", "label-studio", "langextract", "prodigy", "pubtator", "spacy",
    "spacy-json", "tokens", "ubiai", "uima", "webanno",
]  # fmt: skip
Unit = Literal["chars", "utf16", "graphemes", "bytes"]
Ends = Literal["exclusive", "inclusive"]
Empty = Literal["keep", "skip", "trim"]
Names = Sequence[str]  # a list, or one string with commas between the names
SHAPING, DOUBT = "Shaping the corpus", "Where a file leaves doubt"


@dataclass(kw_only=True)
class ReadOptions:
    """How annotations are read. Once it is made, all `Names` are lists."""

    labels: Names | Mapping[str, str] = flag(
        (), "Labels to keep or rename, as in PER,GPE=LOC; * or *=NEW for the rest", panel=SHAPING
    )
    annotated_labels: Names = flag(
        (), "The only labels that the annotators looked for", panel=SHAPING
    )
    leave_out: Names = flag(
        (), "What not to learn: ids, attributes, relations, or some by their names", panel=SHAPING
    )
    empty: Empty | None = flag(
        None,
        "Texts with no spans: keep all, skip all, or trim long runs of them. By default they are "
        "kept, unless the export looks unfinished",
        panel=SHAPING,
    )
    unfinished: bool = flag(
        False,
        "Also read a model's results that nobody changed, and INCEpTION's unfinished documents",
        panel=SHAPING,
    )
    format: Format | None = flag(None, "The input's format", panel=DOUBT)
    columns: Names = flag(
        (), "Tag columns, by number from 1 or by heading, such as 2,3", panel=DOUBT
    )
    text_key: str | None = flag(None, "The field or column with the text", panel=DOUBT)
    source_key: str | None = flag(
        None, "The field, layer or span group with the gold, or 'ents'", panel=DOUBT
    )
    tag_names: Names = flag((), "The names of integer tags, in order: O,B-PER,I-PER", panel=DOUBT)
    offsets: Unit | None = flag(None, "What offsets count", panel=DOUBT)
    ends: Ends | None = flag(
        None, "Whether the end of a span in JSON is its last position", panel=DOUBT
    )
    spans_key: str = flag(DEFAULT_KEY, "The span group to put the gold in")
    lang: str = flag("en", "The language whose tokenizer splits raw text")
    encoding: str = flag("utf-8", "The encoding of the input")
    verbose: bool = flag(False, "List every skipped item")

    def __post_init__(self) -> None:
        if isinstance(self.labels, Mapping):
            self.labels = [f"{old}={new}" for old, new in self.labels.items()]
        for name in ("labels", "annotated_labels", "leave_out", "columns", "tag_names"):
            setattr(self, name, split_names(getattr(self, name)))
        self.source_key = ",".join(self.source_keys) or None
        choices = {"format": Format, "offsets": Unit, "ends": Ends, "empty": Empty}
        for name, kind in choices.items():
            if (value := getattr(self, name)) is not None:
                check_choice(f"--{name}", value, get_args(kind))

    @property
    def source_keys(self) -> list[str]:
        return split_names(self.source_key)


@dataclass(kw_only=True)
class Options(ReadOptions):
    """What a reader is given: the flags, and the log of one run."""

    reads_only_texts: bool = False  # so that no flag is needed to settle what the spans mean
    is_taught: bool = False  # whether the spans are a teacher's, and so no gold
    texts: Mapping[str, str] = field(default_factory=dict)  # by id, for records that lack theirs
    log: SkipLog = field(default_factory=SkipLog)


def split_names(value: str | Iterable[object] | None) -> list[str]:
    names = value.split(",") if isinstance(value, str) else value or []
    return [name for name in (str(name).strip() for name in names) if name]
