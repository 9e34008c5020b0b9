import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy

from spacy_shact import mentions, relations
from spacy_shact.serving.address import listen

from .running import call, serving

TEXT, TOKEN = "Ada met the mayor of Leeds", "a-long-enough-secret"
CONFIG = """<View><Text name="shown" value="$page.body"/>
<Labels name="kind" toName="shown"><Label value="Place" predicted_values="LOC,GPE"/></Labels>
</View>"""


@pytest.fixture
def rules():
    nlp = spacy.blank("en")
    patterns = [
        {"label": "PER", "pattern": "Ada"},
        {"label": "LOC", "pattern": "Leeds", "id": "Q1"},
    ]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def test_annotate_gives_mentions_and_relations_to_many_callers(exported):
    doc = exported.nlp(TEXT)
    expected = {"mentions": mentions(doc), "relations": relations(doc)}
    expected = {kind: [item.to_dict() for item in items] for kind, items in expected.items()}
    with serving(exported.nlp) as address, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: call(address, "/annotate", {"text": TEXT}), range(8)))
        call(address, "/annotate", {"text": "Quixley"})
        _, whole = call(address, "/predict", {"tasks": [{"data": {"text": TEXT}}]})
    assert expected["relations"] and answers == [(200, json.loads(json.dumps(expected)))] * 8
    assert {x["type"] for x in whole["results"][0]["result"]} >= {"labels", "textarea", "relation"}
    assert "Quixley" not in exported.nlp.vocab.strings


def test_predictions_fit_the_projects_own_config(rules):
    tasks = [{"id": 1, "data": {"page": {"body": f"😀 {TEXT}"}}}, {"data": {"$undefined$": "Rain"}}]
    with serving(rules) as address:
        assert call(address, "/health")[1]["status"] == "UP"
        assert call(address, "/setup", {"schema": CONFIG}) == (200, {"model_version": "v7"})
        assert '<Label value="PER"' in call(address, "/labeling-config")[1]
        _, answer = call(address, "/predict", {"tasks": tasks, "label_config": CONFIG})
    value = {"start": 23, "end": 28, "text": "Leeds", "labels": ["Place"]}
    region = {"id": "span2", "from_name": "kind", "to_name": "shown", "type": "labels"}
    assert answer["results"] == [
        {"model_version": "v7", "result": [region | {"value": value}]},
        {"model_version": "v7", "result": []},
    ]


def test_a_bad_request_gets_its_cause(rules):
    by_url = CONFIG.replace("<Text ", '<Text valueType="url" ')
    with serving(rules) as address:
        for path, body, says in [
            ("/annotate", {"body": "Ada"}, "text: Field required"),
            ("/annotate", "{not json", "Send JSON"),
            ("/annotate", {"text": "half \ud83d"}, "half a character"),
            ("/predict", {"tasks": [{"data": {}}]}, "no text under 'text'"),
            ("/predict", {"tasks": [], "label_config": "<View"}, "no XML"),
            ("/predict", {"tasks": [], "label_config": by_url}, "nothing is downloaded"),
        ]:
            status, answer = call(address, path, body)
            assert status == 422 and says in answer["detail"]


def test_a_large_request_is_refused_before_it_is_read(rules):
    with serving(rules) as address:
        declared = call(address, "/annotate", b"", Content_Length=str(10**10))
        chunked = call(address, "/annotate", iter([b" " * 6000] * 2))
    assert declared == chunked and declared[0] == 413 and "--max-bytes" in declared[1]["detail"]


def test_who_may_call(rules):
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with serving(rules) as address:
        assert call(address, "/health", Host="localhost:9090")[0] == 200
        assert call(address, "/health", Host="rebound.example")[0] == 403
        assert call(address, "/annotate", {"text": ""}, Origin="https://page.example")[0] == 403
    with serving(rules, TOKEN) as address:
        given = ["", "Bearer wrong", "Basic %é", TOKEN, f"Bearer {TOKEN}", f"Basic {basic}"]
        statuses = [call(address, "/health", Authorization=x, Host="proxy")[0] for x in given]
    assert statuses == [401, 401, 401, 401, 200, 200]


def test_the_command_refuses_before_it_loads_or_listens(shact, monkeypatch):
    monkeypatch.delenv("SHACT_TOKEN", raising=False)
    for host in ("0.0.0.0", "", "::"):
        assert "SHACT_TOKEN" in shact("serve", "no-model", "--host", host, status=1)
    with listen("127.0.0.1", 0) as taken:
        assert "--port" in shact("serve", "no-model", "--port", taken.getsockname()[1], status=1)
    monkeypatch.setenv("SHACT_TOKEN", "short")
    assert "fewer than 12" in shact("serve", "no-model", status=1)
