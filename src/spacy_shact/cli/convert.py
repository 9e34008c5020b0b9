"""`spacy shact convert`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..atomic import replacing
from ..convert.output_files import EarlierCorpus, is_unreviewed, write_corpus, write_disputed
from ..convert.read import to_docs
from ..convert.train_dev_split import SPLITTING, SplitOptions
from ..errors import ShactError
from ..flags import with_flags
from ..formats.base.options import SHAPING, ReadOptions
from ..outputs import Output, check_outputs
from ..training.dev_split import small_dev_warning
from .console import escaped
from .convert_output import describe_conversion

_FLAGS = ("--output", "--dev-output", "--test-output")  # by side


def _option(text: str, panel: str = SPLITTING) -> object:
    return Option(help=text, rich_help_panel=panel)


@with_flags
def convert(
    *,
    inputs: Annotated[list[Path], Argument(help="Annotation files, folders or archives")],
    output: Annotated[Path, Option("--output", "-o", help="The .spacy file to write")],
    dev_output: Annotated[Path | None, _option("Split off a dev set, to this file")] = None,
    splitting: SplitOptions,
    test_output: Annotated[Path | None, _option("Split off a test set too")] = None,
    test_share: Annotated[float, _option("The share of documents for --test-output")] = 0.1,
    disputed: Annotated[
        Path | None, _option("Write the texts on which annotators differ, for review", SHAPING)
    ] = None,
    reading: ReadOptions,
) -> None:
    """Convert annotated files to .spacy: spans, concept ids, attributes and relations."""
    split = splitting.split(
        has_dev=bool(dev_output), test_share=test_share if test_output else None
    )
    paths = {side: path for side, path in enumerate([output, dev_output, test_output]) if path}
    earlier = {side: old for side, path in paths.items() if (old := EarlierCorpus.at(path))}
    corpora = {paths[side] for side in earlier}
    outputs = [Output(_FLAGS[side], path, corpora.__contains__) for side, path in paths.items()]
    if disputed:
        outputs.append(Output("--disputed", disputed, is_unreviewed))
        if _lies_in(disputed, inputs):
            raise ShactError("--disputed lies in an input folder. Name a place outside.")
    check_outputs(outputs, inputs)

    conversion = to_docs(inputs, reading, ignored={path.resolve() for path in paths.values()})
    docs, agreement = conversion.docs, conversion.agreement
    for side, old in earlier.items():
        if not old.gives_way_to(docs, is_among_inputs=_lies_in(paths[side], inputs)):
            raise ShactError(
                f"{_FLAGS[side]} '{paths[side]}' has annotations that the inputs lack, which "
                "would be lost. Name another place to write, or delete it first."
            )
    sides = {side: old.docs for side, old in earlier.items() if old.stamp in (None, repr(split))}
    parts = split.apply(docs, sides, conversion.log)
    with ExitStack() as stack:
        for side, path in paths.items():
            write_corpus(parts[side], stack.enter_context(replacing(path)), repr(split))
        review = write_disputed(agreement, disputed) if disputed else None

    named = [(path.name, parts[side]) for side, path in paths.items()]
    print(describe_conversion(conversion, named, reading.verbose))
    if dev_output and (warning := small_dev_warning(parts[1])):
        print(f"Warning: {warning}")
    if review:
        n_texts, (tool, left_out) = len(agreement.disputed), review
        print(f"Disputed texts: {n_texts:,}, written to {escaped(disputed)} for {tool}")
        for reason, n in left_out.items():
            print(f"Left out there: {n:,} x {reason}")


def _lies_in(path: Path, folders: list[Path]) -> bool:
    return any(folder.resolve() in path.resolve().parents for folder in folders)
