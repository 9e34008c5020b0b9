"""`spacy shact serve`."""

import os
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from ..bulk.annotator import Annotator
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..pipeline.load import files_of, load_pipeline
from ..serving.address import check_token, listen, url_of
from .options import AnyPipeline, GpuId, Precision, SpansKey


def serve(
    model: AnyPipeline,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token in SHACT_TOKEN")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 takes a free one")] = 9090,
    max_bytes: Annotated[int, Option(min=1, help="The size of the largest request")] = 2_000_000,
    gpu_id: GpuId = -1,
    precision: Precision = None,
    spans_key: SpansKey = None,
) -> None:
    """Run a pipeline as an ML backend for Label Studio, and as POST /annotate for any program."""
    check_token(host, token := os.environ.get("SHACT_TOKEN") or None)
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise ShactError("`serve` needs FastAPI and uvicorn. Install spacy-shact's 'serve' extra.")
    import uvicorn

    from ..serving.app import Service, make_app

    with listen(host, port) as listener:
        annotator = Annotator(load_pipeline(model, gpu_id=gpu_id, precision=precision), spans_key)
        service = Service(annotator, f"spacy-shact-{fingerprint(files_of(model))[:8]}")
        url = url_of(listener)
        print(f"Listening on {url}. Give Label Studio that as a model's Backend URL.")
        print(f"Its labelling config is at {url}/labeling-config", flush=True)
        app = make_app(service, token, max_bytes)
        uvicorn.Server(uvicorn.Config(app, server_header=False, ws="none")).run([listener])
