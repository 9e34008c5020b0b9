"""The flags of `convert` that readers see."""

from dataclasses import dataclass, field

from .skip_log import SkipLog


@dataclass(kw_only=True)
class Options:
    file_format: str | None = None
    encoding: str = "utf-8"
    spans_key: str = "shact"
    columns: list[str] = field(default_factory=list)
    source_key: str | None = None
    text_key: str | None = None
    tag_names: list[str] = field(default_factory=list)
    offsets: str | None = None
    reads_only_texts: bool = False  # so that no flag is needed to settle what the spans mean
    log: SkipLog = field(default_factory=SkipLog)

    @property
    def source_keys(self) -> list[str]:
        return split_names(self.source_key)


def split_names(value: str | None) -> list[str]:
    return [name.strip() for name in (value or "").split(",") if name.strip()]
