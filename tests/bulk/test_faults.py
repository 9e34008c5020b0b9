"""Kills, failed allocations and failed writes, and then the rows of an undisturbed run.

SHACT_FAULT_SEEDS=100 tries more timetables.
"""

import json
import multiprocessing
import os
import random
import re
import subprocess
import sys

import pytest
from spacy.cli import app
from typer.testing import CliRunner

from spacy_shact.pipeline.component import ShactSpans

from .faults import ALLOCATIONS, POISON, faults_met, install, write_timetable
from .shards import TEXTS, read_rows, write_rows

N_SEEDS = int(os.environ.get("SHACT_FAULT_SEEDS", 2))
SCORE = re.compile(rb'(?<=score": )[\d.e-]+')
N_ROWS, BAD_LINES = 24, [4, 17]


@pytest.fixture
def command(saved, tmp_path):
    lines = [json.dumps({"id": i, "text": f"{TEXTS[i % 4]} {i}"}) for i in range(N_ROWS)]
    lines[1] = json.dumps({"id": 1, "text": POISON})
    for line in BAD_LINES:
        lines[line - 1] = "{oops"
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    return ["apply", saved(), tmp_path / "in.jsonl", "--shard-size", 3, "-o"]


def contents(folder):
    files = [f for f in folder.rglob("*") if f.is_file() and f.name != "lock"]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def assert_same_results(folder, expected):
    """A row that is retried alone has another batch, and so other last digits in its scores."""
    ours, theirs = contents(folder), contents(expected)
    assert ours.keys() == theirs.keys()
    for name, data in ours.items():
        assert SCORE.sub(b"", data) == SCORE.sub(b"", theirs[name]), name
        scores, others = (list(map(float, SCORE.findall(x))) for x in (data, theirs[name]))
        assert scores == pytest.approx(others, abs=1e-5)


def draw_timetable(rng, n_events, n_bursts, n_kills):
    """Failures come in bursts, as a single one never gets as far as one row."""
    starts = rng.sample(range(2, n_events), n_bursts)
    events = {start + i: "fail" for start in starts for i in range(rng.randint(1, 3))}
    return events | dict.fromkeys(rng.sample(range(2, n_events), n_kills), "kill")


def assert_true_to_its_status(output, status):
    if status in (0, 3):
        done = [row["id"] + 1 for row in read_rows(output)]
        failed = [error["line"] for error in read_rows(output, "errors.jsonl")]
        assert sorted(done + failed) == list(range(1, N_ROWS + 1))
        assert status == 3


def run_with_faults(arguments):
    install()
    sys.exit(CliRunner().invoke(app, ["shact", *map(str, arguments)]).exit_code)


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare each run the imports")
@pytest.mark.parametrize("name", ["jsonl", "brat"])
def test_seeded_faults_on_one_machine(name, command, shact, tmp_path, monkeypatch):
    shact(*command, tmp_path / "calm", "--format", name, status=3)
    met = set()
    for seed in range(N_SEEDS):
        rng, output = random.Random(f"{name} {seed}"), tmp_path / f"out-{seed}"
        for run in range(3):
            events = draw_timetable(rng, 30, n_bursts=3, n_kills=1 - run % 2)
            folder = write_timetable(tmp_path / "faults", events)["SHACT_TEST_FAULTS"]
            monkeypatch.setenv("SHACT_TEST_FAULTS", folder)
            process = multiprocessing.get_context("fork").Process(
                target=run_with_faults, args=([*command, output, "--format", name],)
            )
            process.start()
            process.join()
            if name == "jsonl":
                assert_true_to_its_status(output, process.exitcode)
            met.update(faults_met(tmp_path / "faults"))
        shact(*command, output, "--format", name, status=3)
        assert_same_results(output, tmp_path / "calm")
    assert met == {"kill", "allocation", "write"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(max(1, N_SEEDS // 10)))
def test_seeded_faults_on_ray(seed, command, shact, tmp_path):
    """Beside the random faults, one text kills its worker every time, until the rerun."""
    shact(*command, tmp_path / "calm", status=3)
    output = tmp_path / "out"

    def run(events, poison):
        arguments = [*command, output, "--engine", "ray", "-n", 1]
        result = subprocess.run(
            [sys.executable, "-m", "spacy", "shact", *map(str, arguments)],
            env=os.environ | write_timetable(tmp_path / "faults", events, poison),
            capture_output=True,
            text=True,
            timeout=1500,
        )
        assert_true_to_its_status(output, result.returncode)
        return result, faults_met(tmp_path / "faults")

    events = draw_timetable(random.Random(seed), 20, n_bursts=3, n_kills=1)
    # The first events are those of loading the pipeline for the first shard's three tries.
    result, met = run({number + 3: fault for number, fault in events.items()}, poison=True)
    assert result.returncode == 1 and met.count("poison") == 3 and len(set(met)) > 2
    assert "Traceback" not in result.stderr, result.stderr
    assert "shard 0 (in.jsonl:1 to in.jsonl:3). Its worker died 3 times" in result.stderr
    assert read_rows(output)
    if seed % 2:  # either engine can go on
        assert run({}, poison=False)[0].returncode == 3
    else:
        shact(*command, output, status=3)
    assert_same_results(output, tmp_path / "calm")


def failing_on(word, error, monkeypatch):
    """RETURNS the texts that the component has been given."""
    predict, seen = ShactSpans.predict, []

    def predict_or_fail(self, docs):
        docs = list(docs)
        seen.extend(doc.text for doc in docs)
        if any(word in doc.text for doc in docs):
            raise error
        return predict(self, docs)

    monkeypatch.setattr(ShactSpans, "predict", predict_or_fail)
    return seen


@pytest.mark.parametrize("error, status", list(zip(ALLOCATIONS, [1, 1, 3, 3, 1], strict=True)))
def test_a_rerun_tries_failed_rows_again(error, status, shact, saved, tmp_path, monkeypatch):
    write_rows(tmp_path / "in.jsonl", 8)
    output = tmp_path / "out"
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", output]
    with monkeypatch.context() as patch:
        seen = failing_on("rained", error, patch)
        for _ in range(2):
            seen.clear()
            shact(*arguments, status=status)
            assert [row["id"] for row in read_rows(output)] == [0, 1, 2, 4, 5, 6]
            errors = [(e["id"], e["fault_of"]) for e in read_rows(output, "errors.jsonl")]
            assert errors == [(i, "machine" if status == 1 else "pipeline") for i in (3, 7)]
        assert not any("Leeds" in text for text in seen)  # the good rows were not done again
    shact(*arguments)
    assert [row["id"] for row in read_rows(output)] == list(range(8))
    assert not (output / "errors.jsonl").exists()


def test_a_rerun_spares_a_shard_that_was_annotated(shact, saved, tmp_path, monkeypatch):
    write_rows(tmp_path / "in.jsonl", 4)
    shard = tmp_path / "out" / "part-000000"
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", shard.parent, "--format", "brat"]
    with monkeypatch.context() as patch:
        failing_on("rained", MemoryError(), patch)
        shact(*arguments, status=1)
    (shard / "0.ann").write_text("T1\tLOC 0 3\tAda\n")
    assert "has been edited" in shact(*arguments, status=1)
    assert (shard / "0.ann").read_text() == "T1\tLOC 0 3\tAda\n"
    shard.rename(tmp_path / "annotated")
    shact(*arguments)
    assert (shard / "3.txt").read_text() == "it rained . "


def test_a_pipeline_that_breaks_down_marks_no_row(shact, saved, tmp_path, monkeypatch):
    write_rows(tmp_path / "in.jsonl", 40)
    predict, broken = ShactSpans.predict, []

    def predict_until_it_rains(self, docs):
        docs = list(docs)
        broken.extend(doc for doc in docs if "rained" in doc.text)
        if broken:
            raise RuntimeError("CUDA error: unspecified launch failure")
        return predict(self, docs)

    monkeypatch.setattr(ShactSpans, "predict", predict_until_it_rains)
    flags = ["-o", tmp_path / "out", "--shard-size", 2]
    said = shact("apply", saved(), tmp_path / "in.jsonl", *flags, status=1)
    assert "1 of 20 shards are written. 5 failed" in said and "launch failure" in said
    assert not (tmp_path / "out" / "errors.jsonl").exists()
