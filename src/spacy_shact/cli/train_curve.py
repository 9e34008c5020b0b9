"""`spacy shact train-curve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..api import plan_curve
from ..autoconfig.options import ModelOptions
from ..errors import ShactError
from ..flags import with_flags
from ..formats.base.options import ReadOptions
from ..learning_curve.cross_validate import CurveOptions
from ..viz.curve_plot import CURVE_SIGNATURE, LearningCurve
from .options import overrides_in
from .report_files import ReportFile, check_files, print_skipped, write_file

_JSON = rb'\{\r?\n "n_folds": .*\n "trend": '


@with_flags
def train_curve(
    *,
    context: typer.Context,
    corpus: Annotated[list[Path], Argument(help="All that is annotated: whatever convert reads")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also draw the curve in this .svg file")
    ] = None,
    json_path: Annotated[Path | None, Option("--json", help="Write all figures here")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how long it takes")] = False,
    curve: CurveOptions,
    options: ModelOptions,
    reading: ReadOptions,
) -> None:
    """Cross-validate at several sizes of a corpus, and say whether more annotation will pay.

    Further options override the config, as in `spacy train`: --training.max_steps 200.
    """
    options.overrides = overrides_in(context)
    if output is not None and output.suffix.lower() != ".svg":
        raise ShactError(f"Cannot write '{output}'. End its name in .svg.")
    files = [
        ReportFile("--output", output, CURVE_SIGNATURE),
        ReportFile("--json", json_path, _JSON),
    ]
    check_files(files, *corpus, *([options.terms] if isinstance(options.terms, Path) else []))
    validation = plan_curve(corpus, curve, options, reading, print_skipped(reading))
    print(validation.describe(), flush=True)
    if dry_run:
        return
    result = LearningCurve(validation.run(sys.stdout))
    print(result)
    if output is not None:
        write_file(output, result.to_svg())
    if json_path is not None:
        write_file(json_path, result.scores)
