"""The web service of the deployment guide, on loopback."""

import json
import socket
from http.client import HTTPConnection
from threading import Thread

import uvicorn

from spacy_shact import mentions, relations

from ..manual.pages import ROOT, blocks


def test_the_guides_service_answers(exported):
    guide = (ROOT / "docs" / "guides" / "deployment.md").read_text("utf8")
    (code,) = [code for _, code in blocks(guide, "py") if "FastAPI()" in code]
    exec(code.replace("en_mine", "en_rich"), service := {})
    server = uvicorn.Server(uvicorn.Config(service["app"], log_config=None))

    def post(text):
        connection = HTTPConnection(*listener.getsockname(), timeout=60)
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/annotate", json.dumps({"text": text}), headers)
        response = connection.getresponse()
        return response.status, json.load(response)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            (status, answer), too_long = post("Ada met the mayor of Leeds"), post("a " * 50_001)
        finally:
            server.should_exit = True
            thread.join()
    doc = exported.nlp("Ada met the mayor of Leeds")
    expected = {"mentions": mentions(doc), "relations": relations(doc)}
    expected = {kind: [item.to_dict() for item in items] for kind, items in expected.items()}
    assert (status, too_long[0]) == (200, 422)
    assert answer["relations"] and answer == json.loads(json.dumps(expected))
