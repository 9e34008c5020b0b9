"""The service on a free port of loopback."""

import json
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread

import uvicorn

from spacy_shact.bulk.annotator import Annotator
from spacy_shact.serving.address import listen
from spacy_shact.serving.app import Service, make_app


@contextmanager
def serving(nlp, token=None, max_bytes=10_000):
    """Yield its host and port."""
    app = make_app(Service(Annotator(nlp, None), "v7"), token, max_bytes)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with listen("127.0.0.1", 0) as listener:
        address = listener.getsockname()
        (thread := Thread(target=server.run, args=([listener],))).start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def call(address, path, body=None, **headers):
    """RETURNS the status and the answer. body: a value for JSON, or chunks of bytes."""
    connection = HTTPConnection(*address, timeout=120)
    data = json.dumps(body) if isinstance(body, dict | list) else body
    headers = {"Content-Type": "application/json"} | {
        k.replace("_", "-"): v for k, v in headers.items()
    }
    connection.request("GET" if body is None else "POST", path, data, headers)
    response = connection.getresponse()
    is_json = "json" in response.getheader("Content-Type", "")
    return response.status, json.load(response) if is_json else response.read().decode()
