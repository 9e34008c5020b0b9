"""`spacy shact convert`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..atomic import replacing
from ..convert.converter import Converter
from ..convert.corpus_file import EarlierCorpus, write_corpus
from ..convert.disputed import is_unreviewed, write_disputed
from ..convert.read import blank_pipeline
from ..convert.train_dev_split import Split, SplitBy
from ..convert.unfinished import Empty
from ..errors import ShactError
from ..formats.base.options import Ends, Unit, split_names
from ..formats.readers import Format
from ..outputs import Output, check_outputs
from ..spans.keys import DEFAULT_KEY, fragments_key
from .console import escaped
from .convert_output import describe_agreement, describe_parts
from .options import Encoding

_SPLIT, _SHAPE, _DOUBT = "Splitting", "Shaping the corpus", "Where a file leaves doubt"
_FLAGS = ("--output", "--dev-output", "--test-output")  # by side


def _option(text: str, panel: str, *names: str) -> object:
    return Option(*names, help=text, rich_help_panel=panel)


def convert(
    inputs: Annotated[list[Path], Argument(help="Annotation files, folders or archives")],
    output: Annotated[Path, Option("--output", "-o", help="The .spacy file to write")],
    dev_output: Annotated[Path | None, _option("Split off a dev set, to this file", _SPLIT)] = None,
    dev_share: Annotated[float, _option("The share of documents for --dev-output", _SPLIT)] = 0.1,
    test_output: Annotated[Path | None, _option("Split off a test set too", _SPLIT)] = None,
    test_share: Annotated[float, _option("The share of documents for --test-output", _SPLIT)] = 0.1,
    group: Annotated[
        str | None, _option("A regex: documents whose ids match alike stay on one side", _SPLIT)
    ] = None,
    split_by: Annotated[
        SplitBy,
        _option("hash keeps a text's side when the corpus grows; order gives exact shares", _SPLIT),
    ] = "hash",
    labels: Annotated[
        str | None,
        _option("Labels to keep or rename, as in PER,GPE=LOC; * or *=NEW for the rest", _SHAPE),
    ] = None,
    annotated_labels: Annotated[
        str | None, _option("The only labels that the annotators looked for", _SHAPE)
    ] = None,
    leave_out: Annotated[
        str | None,
        _option("What not to learn: ids, attributes, relations, or some by their names", _SHAPE),
    ] = None,
    empty: Annotated[
        Empty | None,
        _option(
            "Texts with no spans: keep all, skip all, or trim long runs of them. By default they "
            "are kept, unless the export looks unfinished",
            _SHAPE,
        ),
    ] = None,
    unfinished: Annotated[
        bool,
        _option(
            "Also read suggestions that nobody changed, and INCEpTION's unfinished documents",
            _SHAPE,
            "--unfinished",
        ),
    ] = False,
    disputed: Annotated[
        Path | None, _option("Write the texts on which annotators differ, for review", _SHAPE)
    ] = None,
    file_format: Annotated[Format | None, _option("The input's format", _DOUBT, "--format")] = None,
    columns: Annotated[
        str | None, _option("Tag columns, by number from 1 or by heading, such as 2,3", _DOUBT)
    ] = None,
    text_key: Annotated[str | None, _option("The field or column with the text", _DOUBT)] = None,
    source_key: Annotated[
        str | None, _option("The field, layer or span group with the gold, or 'ents'", _DOUBT)
    ] = None,
    tag_names: Annotated[
        str | None, _option("The names of integer tags, in order: O,B-PER,I-PER", _DOUBT)
    ] = None,
    offsets: Annotated[Unit | None, _option("What offsets count", _DOUBT)] = None,
    ends: Annotated[
        Ends | None, _option("Whether the end of a span in JSON is its last position", _DOUBT)
    ] = None,
    spans_key: Annotated[str, Option(help="The span group to put the gold in")] = DEFAULT_KEY,
    lang: Annotated[str, Option(help="The language whose tokenizer splits raw text")] = "en",
    encoding: Encoding = "utf-8",
    verbose: Annotated[bool, Option("--verbose", help="List every skipped item")] = False,
) -> None:
    """Convert annotated files to .spacy: spans, concept ids, attributes and relations."""
    for flag, share in [("--dev-share", dev_share), ("--test-share", test_share)]:
        if not 0 < share < 1:
            raise ShactError(f"{flag} is {share}. Use a share between 0 and 1, such as 0.1.")
    split = Split(dev_share * bool(dev_output), test_share * bool(test_output), group, split_by)
    paths = {side: path for side, path in enumerate([output, dev_output, test_output]) if path}
    earlier = {side: old for side, path in paths.items() if (old := EarlierCorpus.at(path))}
    corpora = {paths[side] for side in earlier}
    outputs = [Output(_FLAGS[side], path, corpora.__contains__) for side, path in paths.items()]
    if disputed:
        outputs.append(Output("--disputed", disputed, is_unreviewed))
        if _lies_in(disputed, inputs):
            raise ShactError("--disputed lies in an input folder. Name a place outside.")
    check_outputs(outputs, inputs)

    converter = Converter(
        blank_pipeline(lang),
        labels=labels,
        annotated_labels=split_names(annotated_labels) or None,
        leave_out=split_names(leave_out),
        empty=empty,
        unfinished=unfinished,
        ignored={path.resolve() for path in paths.values()},
        file_format=file_format,
        columns=split_names(columns),
        text_key=text_key,
        source_key=source_key,
        tag_names=split_names(tag_names),
        offsets=offsets,
        ends=ends,
        spans_key=spans_key,
        encoding=encoding,
    )
    docs = converter.read(inputs)
    for side, old in earlier.items():
        if not old.gives_way_to(docs, is_among_inputs=_lies_in(paths[side], inputs)):
            raise ShactError(
                f"{_FLAGS[side]} '{paths[side]}' has annotations that the inputs lack, which "
                "would be lost. Name another place to write, or delete it first."
            )
    sides = {side: old.docs for side, old in earlier.items() if old.stamp in (None, repr(split))}
    parts = split.apply(docs, sides, converter.log)
    with ExitStack() as stack:
        for side, path in paths.items():
            write_corpus(parts[side], stack.enter_context(replacing(path)), repr(split))
        review = write_disputed(converter.agreement, disputed) if disputed else None

    print(describe_parts([(path.name, parts[side]) for side, path in paths.items()], spans_key))
    if converter.agreement.n_texts:
        print(describe_agreement(converter.agreement))
    print(*converter.log.describe(verbose), sep="\n")
    if review:
        n_texts, (tool, left_out) = len(converter.agreement.disputed), review
        print(f"Disputed texts: {n_texts:,}, written to {escaped(disputed)} for {tool}")
        for reason, n in left_out.items():
            print(f"Left out there: {n:,} x {reason}")
    if not any(doc.spans.get(k) for doc in docs for k in (spans_key, fragments_key(spans_key))):
        print("Warning: no document has a span, so there is nothing to learn. Check the input.")


def _lies_in(path: Path, folders: list[Path]) -> bool:
    return any(folder.resolve() in path.resolve().parents for folder in folders)
