import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_shact.training import checkpoint

from ..training.runs import killed_after, weights

ROWS = [
    {
        "id": f"d{i}",
        "text": f"Ada left Leeds on day {i} .",
        "label": [[0, 3, "PER"], [9, 14, "LOC"]],
    }
    for i in range(20)
]
SHORT = "--training.max_steps", 4, "--training.before_update.checkpoint_seconds=0"


@pytest.fixture
def train(shact, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    srsly.write_jsonl("export.jsonl", ROWS)

    def train(*flags, inputs="export.jsonl", output="out", status=0):
        arguments = *SHORT, inputs, "-o", output, "--encoder", encoder, *flags
        return " ".join(shact("train", *arguments, status=status).split())

    return train


def test_one_command_leads_from_an_export_to_a_model_and_its_report(train, shact, tmp_path):
    said = train("--labels", "PER=NAME,*", "--dev-share", 0.25, "--split-by", "order")
    assert "Skipped: nothing" in said and "5 of those are held out" in said
    assert "4 updates with" in said and "150" not in said and "95% interval of F" in said
    assert said.endswith("out/model-best The report on its errors is out/report.html")
    assert spacy.load("out/model-best").get_pipe("shact_spans").labels == ("LOC", "NAME")
    assert "<mark>" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    scores = shact("evaluate", "out/model-best", "out/config-data/dev.spacy").splitlines()
    assert " ".join(next(line for line in scores if line.startswith("all")).split()) in said


def test_the_same_command_resumes_and_then_finds_its_model(train, tmp_path):
    train(output="unbroken")
    with killed_after(checkpoint, "save", 2):
        train("--force")
    assert "an unfinished run from other data" in train("--training.dropout", 0.2, status=1)
    assert "Resuming after update 2" in train("--force")
    assert weights(tmp_path / "out/model-best") == weights(tmp_path / "unbroken/model-best")
    written = (meta := tmp_path / "out/model-best/meta.json").stat().st_mtime_ns
    said = train()
    assert "finished already" in said and "95% interval" in said
    assert meta.stat().st_mtime_ns == written


def test_a_trained_model_is_only_replaced_by_force(train, run, shact, tmp_path):
    train()
    before = weights(best := tmp_path / "out/model-best")
    assert "--force" in train("--labels", "PER", status=1)
    srsly.write_jsonl("export.jsonl", [{**ROWS[0], "label": [[0, 3, "PER"]]}, *ROWS[1:]])
    assert "a trained model from other data or options" in train(status=1)
    assert "no setting" in train("--force", "--training.max_step", 1, status=1)
    assert weights(best) == before
    train("--force")
    assert weights(best) != before
    (tmp_path / "config.cfg").write_text((tmp_path / "out/config.cfg").read_text())
    run(1)  # `spacy train` puts another model there
    assert "--force" in train(status=1)


def test_the_output_may_lie_in_the_input_folder_and_takes_no_file_of_the_users(train, tmp_path):
    train(inputs=".")
    assert "finished already" in train(inputs=".")
    (tmp_path / "mine").mkdir()
    (report := tmp_path / "mine/report.html").write_text("mine")
    assert "exists" in train("--force", output="mine", status=1)
    assert "not a folder" in train(output="export.jsonl", status=1)
    assert report.read_text() == "mine"


def test_fine_tuning_is_scored_on_the_labels_that_its_gold_marks(shact, saved, tmp_path):
    rows = [{**row, "label": row["label"][:1]} for row in ROWS]
    srsly.write_jsonl(data := tmp_path / "people.jsonl", rows[2:])
    srsly.write_jsonl(dev := tmp_path / "dev.jsonl", rows[:2])
    said = shact("train", data, "--dev", dev, "--from", saved(), "-o", tmp_path / "out", *SHORT)
    scores = said.partition("Scores on the dev set")[2]
    assert "PER" in scores and "LOC" not in scores


def test_all_files_after_dev_are_the_dev_set(shact, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", "--training.max_steps 1")
    for name, rows in {"a": ROWS[:2], "b": ROWS[2:5], "c": ROWS[5:]}.items():
        srsly.write_jsonl(f"{name}.jsonl", rows)
    flags = "--dev", "a.jsonl", "b.jsonl", "-o", "out", "--encoder", encoder
    assert "inputs first" in shact("train", *flags, "c.jsonl", status=2)
    assert "1 updates" in shact("train", "c.jsonl", *flags)
    assert len(DocBin().from_disk("out/config-data/dev.spacy")) == 5
