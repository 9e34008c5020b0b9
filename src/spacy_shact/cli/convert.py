"""`spacy shact convert`."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import spacy
from spacy.tokens import DocBin
from typer import Argument, Option

from ..atomic import replacing
from ..convert.agreement import Agreement
from ..convert.converter import Converter
from ..convert.train_dev_split import split_docs
from ..errors import ShactError, check_choice
from ..formats.base.offset_units import UNITS
from ..formats.base.options import split_names
from ..formats.readers import FORMATS
from ..formats.writers import write
from .convert_output import describe_agreement, describe_log, describe_parts
from .options import Encoding
from .terminal import escaped


def _option(text: str, panel: str, *names: str) -> object:
    return Option(*names, help=text, rich_help_panel=panel)


_SPLIT, _SHAPE, _DOUBT = "Splitting", "Shaping the corpus", "Where a file leaves doubt"


def convert(
    inputs: Annotated[list[Path], Argument(help="Annotation files, folders or zip files")],
    output: Annotated[Path, Option("--output", "-o", help="The .spacy file to write")],
    dev_output: Annotated[Path | None, _option("Split off a dev set, to this file", _SPLIT)] = None,
    dev_share: Annotated[float, _option("The share of documents for --dev-output", _SPLIT)] = 0.1,
    test_output: Annotated[Path | None, _option("Split off a test set too", _SPLIT)] = None,
    test_share: Annotated[float, _option("The share of documents for --test-output", _SPLIT)] = 0.1,
    group: Annotated[
        str | None, _option("A regex: documents whose ids match alike stay on one side", _SPLIT)
    ] = None,
    labels: Annotated[
        str | None, _option("Labels to keep or rename, as in PER,GPE=LOC; * for the rest", _SHAPE)
    ] = None,
    annotated_labels: Annotated[
        str | None, _option("The only labels that the annotators looked for", _SHAPE)
    ] = None,
    empty: Annotated[str, _option("Texts with no spans: keep or skip", _SHAPE)] = "keep",
    disputed: Annotated[
        Path | None, _option("Write the texts on which annotators differ, for review", _SHAPE)
    ] = None,
    file_format: Annotated[str | None, _option(", ".join(FORMATS), _DOUBT, "--format")] = None,
    columns: Annotated[
        str, _option("Tag columns, by number from 1 or by heading, such as 2,3", _DOUBT)
    ] = "",
    text_key: Annotated[str | None, _option("The field or column with the text", _DOUBT)] = None,
    source_key: Annotated[
        str | None, _option("The field, layer or span group with the gold, or 'ents'", _DOUBT)
    ] = None,
    tag_names: Annotated[
        str, _option("The names of integer tags, in order: O,B-PER,I-PER", _DOUBT)
    ] = "",
    offsets: Annotated[
        str | None, _option(f"What offsets count: {', '.join(UNITS)}", _DOUBT)
    ] = None,
    spans_key: Annotated[str, Option(help="The span group to put the gold in")] = "shact",
    lang: Annotated[str, Option(help="The language whose tokenizer splits raw text")] = "en",
    encoding: Encoding = "utf-8",
    verbose: Annotated[bool, Option("--verbose", help="List every skipped item")] = False,
) -> None:
    """Convert annotated files to .spacy, keeping nested spans."""
    if file_format is not None:
        check_choice("--format", file_format, FORMATS)
    if offsets is not None:
        check_choice("--offsets", offsets, list(UNITS))
    check_choice("--empty", empty, ["keep", "skip"])
    held_out = _held_out(dev=(dev_output, dev_share), test=(test_output, test_share))
    pattern = _group_pattern(group, is_split=bool(held_out))
    outputs = [output, *(path for path, _ in held_out)]
    converter = Converter(
        spacy.blank(lang),
        labels=labels,
        annotated_labels=split_names(annotated_labels) or None,
        keeps_empty=empty == "keep",
        ignored=_check_paths(inputs, outputs, disputed),
        file_format=file_format,
        encoding=encoding,
        spans_key=spans_key,
        columns=split_names(columns),
        source_key=source_key,
        text_key=text_key,
        tag_names=split_names(tag_names),
        offsets=offsets,
    )
    log = converter.log
    docs = converter.read(inputs)
    has_spans = any(
        doc.spans.get(key) for doc in docs for key in (spans_key, f"{spans_key}_fragments")
    )
    if not docs or (not has_spans and log.unread):
        print(*describe_log(log, verbose), sep="\n")
        cause = "found no annotated document. Check the path and --format."
        if log.unread:
            cause = f"read no span, though there are annotations. Skipped: {log.unread[0]}."
        raise ShactError(f"{', '.join(map(str, inputs))}: {cause}")

    parts = split_docs(docs, [share for _, share in held_out], pattern, log) if held_out else [docs]
    with ExitStack() as stack:
        for file, part in zip(outputs, parts, strict=True):
            DocBin(docs=part, store_user_data=True).to_disk(stack.enter_context(replacing(file)))
        review = _write_disputed(converter.agreement, disputed) if disputed else []
    print(describe_parts([(f.name, p) for f, p in zip(outputs, parts, strict=True)], spans_key))
    if converter.agreement.n_texts:
        print(describe_agreement(converter.agreement))
    print(*describe_log(log, verbose), *review, sep="\n")
    if not has_spans:
        print("Warning: no document has a span, so there is nothing to learn. Check the input.")


def _held_out(**parts: tuple[Path | None, float]) -> list[tuple[Path, float]]:
    for name, (_, share) in parts.items():
        if not 0 < share < 1:
            raise ShactError(
                f"--{name}-share is {share}. Use a share between 0 and 1, such as 0.1."
            )
    wanted = [(path, share) for path, share in parts.values() if path is not None]
    if sum(share for _, share in wanted) >= 1:
        raise ShactError("--dev-share and --test-share leave nothing to train on. Lower them.")
    return wanted


def _group_pattern(group: str | None, *, is_split: bool) -> re.Pattern[str] | None:
    if group is not None and not is_split:
        raise ShactError("--group shapes a split. Add --dev-output or --test-output.")
    try:
        return None if group is None else re.compile(group)
    except re.error as error:
        raise ShactError(f"--group {group!r} is not a regular expression: {error}.") from None


def _check_paths(inputs: list[Path], outputs: list[Path], disputed: Path | None) -> set[Path]:
    """RETURNS the outputs' full paths."""
    for path in inputs:
        if not path.exists():
            raise ShactError(f"'{path}' does not exist. Name an annotation file or a folder.")
        if disputed and path.resolve() in disputed.resolve().parents:
            raise ShactError(
                f"--disputed lies in '{path}', where it would pass for an annotator's work. Name "
                "a place outside."
            )
    written = [path.resolve() for path in [*outputs, disputed] if path]
    if len({*written}) < len(written) or {*written} & {path.resolve() for path in inputs}:
        raise ShactError("The inputs, --output and the other outputs must be different files.")
    return {*written}


def _write_disputed(agreement: Agreement, path: Path) -> list[str]:
    """RETURNS lines for the summary."""
    tool = agreement.tool_for(path)
    if tool != "brat":
        with replacing(path) as draft:
            left_out = write(tool, agreement.disputed, draft)
    elif path.exists() and (path.is_file() or any(path.iterdir())):
        # brat edits its files in place, so these may be a reviewer's work.
        raise ShactError(f"--disputed '{path}' is not an empty folder. Name a new one.")
    else:
        left_out = write(tool, agreement.disputed, path)
    return [
        f"Disputed texts: {len(agreement.disputed):,}, written to {escaped(path)} for {tool}",
        *(f"Left out there: {n:,} x {reason}" for reason, n in left_out.items()),
    ]
