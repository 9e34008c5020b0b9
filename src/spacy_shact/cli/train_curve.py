"""`spacy shact train-curve`."""

from pathlib import Path
from typing import Annotated, Any

import spacy
import typer
from spacy.cli._util import parse_config_overrides
from typer import Argument, Option

from ..autoconfig.presets import Optimize, Preset
from ..convert.train_dev_split import group_names
from ..errors import ShactError
from ..evaluation.run import read_gold, read_references
from ..formats.base.skip_log import SkipLog
from ..learning_curve.cross_validate import CrossValidation
from ..learning_curve.folds import make_folds
from ..spans.keys import choose_span_key
from ..training.progress import duration
from ..viz.curve_plot import CURVE_SIGNATURE, curve_svg, curve_text
from .console import escaped
from .options import GpuId
from .report_files import ReportFile, check_files, write_file

_JSON = rb'\{\r?\n "n_folds": .*\n "trend": '


def train_curve(
    context: typer.Context,
    corpus: Annotated[Path, Argument(help="All annotated Docs: a .spacy file, or a folder")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also draw the curve in this .svg file")
    ] = None,
    json_path: Annotated[Path | None, Option("--json", help="Write all figures here")] = None,
    folds: Annotated[int, Option(min=2, help="The number of folds")] = 3,
    sizes: Annotated[int, Option(min=2, help="The number of sizes, each half the next")] = 3,
    group: Annotated[
        str | None,
        Option(metavar="REGEX", help="Docs whose ids match alike stay together, as in convert"),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how long it takes")] = False,
    preset: Annotated[Preset, Option(help="As in init")] = "cpu",
    optimize: Annotated[Optimize, Option(help="As in init")] = "efficiency",
    lang: Annotated[str | None, Option(help="As in init")] = None,
    encoder: Annotated[str | None, Option(help="As in init")] = None,
    terms: Annotated[Path | None, Option(help="As in init")] = None,
    spans_key: Annotated[
        str | None, Option(help="The span group with the gold, if the corpus has several")
    ] = None,
    gpu_id: GpuId = -1,
) -> None:
    """Cross-validate at several sizes of a corpus, and say whether more annotation will pay.

    Further options override the config, as in `spacy train`: --training.max_steps 200.
    """
    overrides = parse_config_overrides(context.args, env_var=None)
    if output is not None and output.suffix.lower() != ".svg":
        raise ShactError(f"Cannot write '{output}'. End its name in .svg.")
    files = [
        ReportFile("--output", output, CURVE_SIGNATURE),
        ReportFile("--json", json_path, _JSON),
    ]
    check_files(files, corpus, *filter(None, [terms]))
    docs = read_references(corpus, spacy.blank("xx").vocab)
    key = choose_span_key(docs, spans_key, place=f"'{corpus}'", flag="--spans-key")
    annotated = [doc for doc in docs if read_gold(doc, key) is not None]
    if not annotated:
        raise ShactError(
            f"'{corpus}' has no gold spans. Make a file that has, with `python -m spacy shact "
            "convert`."
        )
    if n_left_out := len(docs) - len(annotated):
        print(f"Left out: {n_left_out:,} Docs without gold.")
    log = SkipLog()
    plan = make_folds(
        annotated, group_names(annotated, group, log) if group else None, folds, sizes
    )
    for reason, places in log.notes.items():
        print(escaped(f"Note: {len(places):,} x {reason}, such as {places[0]}"))
    options: dict[str, Any] = {
        "preset": preset,
        "optimize": optimize,
        "lang": lang,
        "encoder": encoder,
    }
    options |= {"terms": terms, "spans_key": spans_key, "gpu_id": gpu_id}
    validation = CrossValidation(plan, key, options, overrides)

    n_models = folds * plan.n_sizes
    print(
        f"{len(plan.documents):,} documents, in {folds} folds and {plan.n_sizes} sizes. Training "
        f"{n_models} models takes about {duration(validation.estimate_seconds())}.",
        flush=True,
    )
    if dry_run:
        return

    def progress(size: int, fold: int, f: float) -> None:
        n_docs = len(plan.docs(plan.folds[fold].train[size]))
        number = size * folds + fold + 1
        print(f"{number}/{n_models}: fold {fold + 1}, {n_docs:,} Docs: F {100 * f:.1f}", flush=True)

    figures = validation.run(progress)
    print("\n".join(curve_text(figures)))
    if output is not None:
        write_file(output, curve_svg(figures))
    if json_path is not None:
        write_file(json_path, figures)
