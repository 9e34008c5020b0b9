"""Round the loop with a real Label Studio on loopback. SHACT_LABEL_STUDIO names its program."""

import json
import os
import subprocess
import time
from contextlib import suppress

import pytest

import spacy_shact
from spacy_shact.serving.address import listen

from .running import call, serving

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("SHACT_LABEL_STUDIO" not in os.environ, reason="needs Label Studio"),
]
KEY, TOKEN, TEXT = "0123456789abcdef", "a-long-enough-secret", "Ada met the mayor of Leeds"
# Nothing leaves the machine.
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    # Or it would not connect to a backend on loopback.
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


@pytest.fixture
def studio(tmp_path):
    """RETURNS a function that calls its API."""
    with listen("127.0.0.1", 0) as free:
        address = host, port = free.getsockname()
    command = [os.environ["SHACT_LABEL_STUDIO"], "start", "--no-browser", "--data-dir", tmp_path]
    command += ["--internal-host", host, "--port", str(port), "--enable-legacy-api-token"]
    command += ["--username", "ada@example.org", "--password", TOKEN, "--user-token", KEY]

    def api(path, body=None):
        status, answer = call(address, f"/api/{path}", body, Authorization=f"Token {KEY}")
        assert status < 300, answer
        return answer

    with subprocess.Popen(command, env=os.environ | SETTINGS, cwd=tmp_path) as process:
        try:
            for _ in range(600):
                assert process.poll() is None
                with suppress(ConnectionError):
                    call(address, "/health/")
                    break
                time.sleep(1)
            yield api
        finally:
            process.terminate()


def facts(doc):
    links = [(x.head.text, x.label, x.tail.text) for x in spacy_shact.relations(doc)]
    return {(m.text, m.label, m.kb_id) for m in spacy_shact.mentions(doc)}, sorted(links)


def test_predictions_go_in_and_corrections_come_back_as_gold(studio, exported, tmp_path):
    nlp, tasks = exported.source, tmp_path / "round.json"
    spacy_shact.suggest(nlp, ["Ada left Leeds"], output=tasks, format="label-studio")
    config = (tmp_path / "round.labeling-config.xml").read_text()
    project = studio("projects/", {"title": "Loop", "label_config": config})["id"]
    assert (
        studio(f"projects/{project}/import", json.loads(tasks.read_text()))["prediction_count"] == 1
    )

    with serving(nlp, TOKEN, max_bytes=10**6) as (host, port):
        login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "any", "basic_auth_pass": TOKEN}
        backend = studio("ml/", {"project": project, "url": f"http://{host}:{port}", **login})
        assert backend["state"] == "CO"
        task = studio(f"projects/{project}/tasks/", {"data": {"text": TEXT}})["id"]
        (prediction,) = studio(f"tasks/{task}/")["predictions"]  # as when an annotator opens it
        added = {"start": 4, "end": 7, "text": "met", "labels": ["PER"]}
        region = {"id": "new", "from_name": "label", "to_name": "text", "type": "labels"}
        corrected = [*prediction["result"], region | {"value": added}]
        studio(f"tasks/{task}/annotations/", {"result": corrected})

    export = studio(f"projects/{project}/export?exportType=JSON&download_all_tasks=true")
    with pytest.warns(UserWarning, match="nobody annotated"):
        (gold,) = spacy_shact.read(export)
    found, links = facts(nlp(TEXT))
    assert links and facts(gold) == (found | {("met", "PER", None)}, links)
