"""The teacher that the flags name, and the texts that it is to label."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..bulk.inputs import Collection, read_texts
from ..bulk.output_dir import input_keys
from ..distillation.teachers import LabelledTexts, TermTeacher
from ..formats.base.options import ReadOptions
from ..formats.terms.reader import read_patterns, read_terms
from ..pipeline.terms.term_list import TermList
from .options import InitOptions


def raw_texts(options: InitOptions, ignore: Path) -> list[str]:
    """ignore: a folder of ours, which may lie among them."""
    raw: Any = options.raw
    if not isinstance(raw, Path):
        return raw
    key = options.text_key or "text"
    return list(read_texts(raw, text_key=key, encoding=options.encoding, ignore=ignore))


def labelled_texts(options: InitOptions, ignore: Path) -> LabelledTexts:
    """For a --teacher that is files or records. --raw has the texts of `apply`'s rows."""
    data: Any = Path(options.teacher) if isinstance(options.teacher, str) else options.teacher
    texts: dict[str, str] = {}
    if options.raw is not None:
        keys = isinstance(data, Path) and input_keys(data) or (options.text_key or "text", None)
        skipped = data if isinstance(data, Path) and data.is_dir() else ignore
        rows = Collection(options.raw, *keys, encoding=options.encoding, ignore=skipped).rows()
        for row in rows:
            # An id that two texts have says nothing, and their rows are then refused.
            is_shared = texts.get(str(row.id), row.text) != row.text
            texts[str(row.id)] = "" if is_shared else row.text
    reading = options.teacher_reading or ReadOptions(encoding=options.encoding)
    reading = replace(
        reading,
        labels=options.labels,
        lang=options.language,
        text_key=options.text_key,
        source_key=options.teacher_key or reading.source_key,
    )
    is_among = isinstance(data, Path) and ignore.resolve().is_relative_to(data.resolve())
    texts = {name: text for name, text in texts.items() if text}
    return LabelledTexts(data, reading, texts, ignore.rglob("*") if is_among else ())


def term_teacher(options: InitOptions) -> TermTeacher:
    source: Any = options.terms
    patterns, has_list = read_patterns(source, options.encoding)
    terms = read_terms(source, options.encoding, options.term_columns).terms if has_list else None
    return TermTeacher(terms or TermList(), patterns, options.language)
