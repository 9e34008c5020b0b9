"""The routes: `/annotate`, and those that Label Studio calls on an ML backend."""

from collections import Counter
from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel
from spacy.tokens import Doc

from ..bulk.annotator import Annotator
from ..bulk.rows import InputRow
from ..bulk.shard_writer import ResultWriter
from ..errors import ShactError, one_line
from ..formats.records.record import look_up
from ..formats.tools.label_studio import prediction
from ..formats.tools.label_studio_config import Project, labeling_config
from ..formats.writers import WRITERS
from ..spans.mentions import mentions, relations
from .guard import Guard

_Answer = TypeVar("_Answer")
_STUDIO = WRITERS["label-studio"]


class Text(BaseModel):
    text: str


class Task(BaseModel):
    data: dict[str, Any]


class Tasks(BaseModel):
    tasks: list[Task]
    label_config: str | None = None


class Service:
    """version: what Label Studio shows beside a prediction. A new one has it ask again."""

    def __init__(self, annotator: Annotator, version: str) -> None:
        self.version, self.config = version, labeling_config(annotator.vocabulary())
        self._annotator, self._writer = annotator, ResultWriter("label-studio", annotator)
        self._lock = Lock()

    def annotate(self, request: Text) -> dict[str, Any]:
        key, has_relations = self._annotator.key, self._annotator.has_relations

        def describe(doc: Doc) -> dict[str, Any]:
            links = relations(doc, spans_key=key) if has_relations else []
            return {
                "mentions": [mention.to_dict() for mention in mentions(doc, spans_key=key)],
                "relations": [relation.to_dict() for relation in links],
            }

        return self._run([request.text], describe)[0]

    def predict(self, request: Tasks) -> dict[str, Any]:
        project = Project.of(request.label_config or self.config)

        def describe(doc: Doc) -> dict[str, Any]:
            whole = self._writer.for_tool(InputRow("", None), doc)
            found = prediction(whole.held_by(_STUDIO.name, _STUDIO.holds, Counter()))
            return found | {
                "result": project.fitted(found["result"]),
                "model_version": self.version,
            }

        texts = [_text_of(task, project.text_field) for task in request.tasks]
        return {"results": self._run(texts, describe)}

    def _run(self, texts: list[str], describe: Callable[[Doc], _Answer]) -> list[_Answer]:
        nlp = self._annotator.nlp
        for text in texts:
            (row := InputRow("", None)).set_content(text)
            if len(text) > nlp.max_length:
                row.fault = f"the pipeline reads at most {nlp.max_length:,} characters"
            if row.fault is not None:
                raise ShactError(f"A text cannot be read: {row.fault}.")
        # In the zone, the vocab forgets the request's words. It has room for one thread.
        with self._lock, nlp.memory_zone(), self._annotator.setting(candidates=False):
            return [describe(self._annotator.adopt(doc)) for doc in nlp.pipe(texts)]


def _text_of(task: Task, field: str) -> str:
    """Label Studio has the second name for the lines of an uploaded text file."""
    text = look_up(task.data, field, task.data.get("$undefined$"))
    if not isinstance(text, str):
        raise ShactError(f"A task has no text under {field!r}, which the labelling config shows.")
    return text


def make_app(service: Service, token: str | None, max_bytes: int) -> FastAPI:
    # FastAPI's pages of documentation would have a browser fetch their scripts.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(Guard, token=token, max_bytes=max_bytes)
    # These two run in a thread. The others answer meanwhile: Label Studio waits only a second.
    app.post("/annotate", response_model=None)(service.annotate)
    app.post("/predict", response_model=None)(service.predict)

    @app.get("/")
    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP", "model_version": service.version}

    @app.post("/setup")
    @app.post("/webhook")  # its news of each annotation, from which nothing is learned here
    async def version() -> dict[str, str]:
        return {"model_version": service.version}

    @app.get("/labeling-config")
    async def config() -> Response:
        return Response(service.config, media_type="text/plain")

    app.add_exception_handler(ShactError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    """FastAPI's own answer would repeat the whole request."""
    cause = one_line(error) if isinstance(error, ShactError) else ""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}. Send JSON, as "
        cause += 'application/json; for /annotate, {"text": "..."}.'
    return JSONResponse({"detail": cause.encode(errors="backslashreplace").decode()}, 422)
