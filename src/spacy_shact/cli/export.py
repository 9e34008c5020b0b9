"""`spacy shact export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from .console import escaped
from .options import Pipeline


def export(
    model: Pipeline,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write the wheel to")],
    name: Annotated[str, Option(help="With NAME, an English pipeline's package is en_NAME")],
    precision: Annotated[
        Literal["fp32", "int8"], Option(help="int8 is faster, and a quarter of the size")
    ] = "fp32",
    version: Annotated[
        str | None, Option(help="The package's version; by default the one in meta.json")
    ] = None,
) -> None:
    """Export a trained pipeline as a wheel that runs on ONNX Runtime, without torch."""
    from ..exporting import pipeline  # torch's exporter takes a second to import

    print("Exporting to ONNX. This can take a few minutes.", flush=True)
    done = pipeline.export(model, output, name=name, precision=precision, version=version)
    for component, difference in done.differences.items():
        print(
            f"{escaped(component)}: on sample texts, {difference.n_numbers} scores and tree "
            f"distances differ from the source's by {difference.mean:.1g} on average, and by at "
            f"most {difference.largest:.1g}."
        )
    print("The wheel's NOTICE says:")
    for line in filter(None, done.notice.splitlines()):
        print(f"  {escaped(line)}")
    print(f"Wrote {escaped(done.wheel)} ({done.wheel.stat().st_size / 1e6:.0f} MB).")
    print(f'Install it with pip, and open it with spacy.load("{done.package}").')
