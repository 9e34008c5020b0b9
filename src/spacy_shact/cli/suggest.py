"""`spacy shact suggest`."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from tqdm import tqdm
from typer import Option

from ..active_learning.pool import Pool
from ..atomic import replacing, replacing_folder
from ..bulk.inputs import Source, import_parquet
from ..bulk.job import SUFFIXES
from ..bulk.shard_reader import check_keys
from ..bulk.shard_writer import Result, ResultWriter
from ..bulk.sharding import plan_shards
from ..convert.converter import annotated_texts
from ..errors import ShactError, check_choice
from ..formats.writers import WRITERS
from ..pipeline.load import load_pipeline
from .apply import BAD_ROWS_STATUS
from .options import Encoding, GpuId, IdKey, Pipeline, Precision, SpansKey, TextKey, Texts
from .terminal import escaped

_SHARD_SIZE = 1000
_SHOWN = 10


def suggest(
    model: Pipeline,
    source: Texts,
    output: Annotated[Path, Option("--output", "-o", help="The file to write; for brat, a folder")],
    n_texts: Annotated[int, Option("--n-texts", "-n", min=1, help="How many to choose")] = 100,
    output_format: Annotated[str | None, Option("--format", help=", ".join(SUFFIXES))] = None,
    exclude: Annotated[
        list[Path] | None,
        Option(help="What is annotated already, in any form that convert reads; may be repeated"),
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Choose from only this many texts, drawn at random")
    ] = None,
    text_key: TextKey = "text",
    id_key: IdKey = None,
    gpu_id: GpuId = -1,
    precision: Precision = None,
    spans_key: SpansKey = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Choose the texts most worth annotating next, and write them with the model's spans."""
    if output_format is None:
        output_format = output.suffix[1:] if output.suffix in (".parquet", ".spacy") else "jsonl"
    check_choice("--format", output_format, list(SUFFIXES))
    if output_format == "parquet":
        import_parquet()
    texts = Source.of(source, text_key, id_key, encoding)
    _check_paths(output, not SUFFIXES[output_format], source, exclude or [])
    files, others = texts.find_files(output.resolve())
    if others:
        print(f"Not read: {len(others):,} files of other kinds, such as {escaped(others[0])}")
    nlp, pipe = load_pipeline(model, spans_key=spans_key, gpu_id=gpu_id, precision=precision)
    pipe.set_candidates = True
    writer = ResultWriter(output_format, nlp, pipe)

    with TemporaryDirectory() as slices:
        shards = plan_shards(texts, files, _SHARD_SIZE, Path(slices))
        check_keys(texts, shards)
        pool = Pool(nlp, pipe.spans_key, texts, shards)
        for path in exclude or []:
            if not pool.exclude(annotated_texts([path], encoding=encoding)):
                print(f"Note: --exclude {escaped(path)} holds no text.")
        results, n_read = _choose(pool, n_texts, sample)
    for reason, count in pool.passed_over.items():
        print(f"Passed over: {count:,} x {reason}")
    _print_errors(pool.errors)
    if not results:
        raise ShactError(f"'{source}' has no text left to suggest. Name other texts.")

    if output_format not in (*WRITERS, "spacy"):  # the others hold the text anyway
        results = [(id_, doc, {"text": doc.text, **notes}) for id_, doc, notes in results]
    with (replacing if SUFFIXES[output_format] else replacing_folder)(output) as draft:
        left_out = writer.write(draft, results)
    for reason, count in left_out.items():
        print(f"Note: {count:,} x {escaped(reason)}")
    for doc_id, _, notes in results[:_SHOWN]:
        print(f"  {escaped(doc_id):.60}: {escaped(notes['why'])}")
    if len(results) > _SHOWN:
        print(f"  and {len(results) - _SHOWN:,} more")
    n_words = sum(not token.is_space for _, doc, _ in results for token in doc)
    print(f"Wrote {len(results):,} of {n_read:,} texts ({n_words:,} words) to {escaped(output)}")
    if pool.errors:
        raise typer.Exit(BAD_ROWS_STATUS)


def _check_paths(output: Path, is_folder: bool, source: Path, exclude: list[Path]) -> None:
    for path in exclude:
        if not path.exists():
            raise ShactError(f"--exclude '{path}' does not exist. Name a file or a folder.")
    if output.resolve() in [path.resolve() for path in (source, *exclude)]:
        raise ShactError(f"'{output}' is both read and written. Choose another --output.")
    if not is_folder and output.is_dir():
        raise ShactError(f"'{output}' is a folder. Name a file to write.")
    # brat's annotators work in the very files that we write.
    if is_folder and output.exists() and (output.is_file() or any(output.iterdir())):
        raise ShactError(f"'{output}' is not an empty folder. Choose a new or an empty one.")


def _choose(pool: Pool, n_texts: int, sample: int | None) -> tuple[list[Result], int]:
    """RETURNS the chosen texts, best first, and how many there were to choose from."""
    places = pool.survey(sample)
    read = list(tqdm(pool.profiles(places), total=len(places), unit="doc", delay=2, leave=False))
    choices = islice(pool.chooser.choose([profile for _, profile in read]), n_texts)
    whys = {read[choice.index][0]: choice.why for choice in choices}
    found = pool.results(list(whys))
    return [(*found[at], {"why": why}) for at, why in whys.items() if at in found], len(read)


def _print_errors(errors: list[dict[str, Any]]) -> None:
    lines = [f"{len(errors):,} bad rows:"] if errors else []
    for error in errors[:_SHOWN]:
        place = error["file"] if error["line"] is None else f"{error['file']}:{error['line']}"
        lines.append(escaped(f"  {place} {error['cause']}"))
    if len(errors) > _SHOWN:
        lines.append(f"  and {len(errors) - _SHOWN:,} more")
    for line in lines:
        typer.secho(line, fg="yellow", err=True)
