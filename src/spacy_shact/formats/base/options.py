"""The flags of `convert` that readers see."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ...spans.keys import DEFAULT_KEY
from .skip_log import SkipLog

Unit = Literal["chars", "utf16", "graphemes", "bytes"]
Ends = Literal["exclusive", "inclusive"]


@dataclass(kw_only=True)
class Options:
    file_format: str | None = None
    encoding: str = "utf-8"
    spans_key: str = DEFAULT_KEY
    columns: list[str] = field(default_factory=list)
    source_key: str | None = None
    text_key: str | None = None
    tag_names: list[str] = field(default_factory=list)
    offsets: str | None = None
    ends: str | None = None
    unfinished: bool = False
    reads_only_texts: bool = False  # so that no flag is needed to settle what the spans mean
    log: SkipLog = field(default_factory=SkipLog)

    @property
    def source_keys(self) -> list[str]:
        return split_names(self.source_key)


def split_names(value: str | Iterable[str] | None) -> list[str]:
    names = value.split(",") if isinstance(value, str) else value or []
    return [name for name in (str(name).strip() for name in names) if name]
