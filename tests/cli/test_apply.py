import json
import os
import subprocess
import sys
import time

import psutil
import pyarrow
import pyarrow.parquet
import pytest
import spacy
from spacy.tokens import DocBin

from spacy_shact.collection.on_ray import PRIVATE_RAY

TEXTS = ["Ada left Leeds .", "", "😀 the mayor of Leeds met her father 's cook .", "it rained ."]


def write_rows(path, n_rows, repeat=1):
    rows = [{"id": i, "text": (TEXTS[i % 4] + " ") * repeat} for i in range(n_rows)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [row["text"] for row in rows]


def read_rows(folder, pattern="part-*.jsonl"):
    return [
        json.loads(line)
        for f in sorted(folder.glob(pattern))
        for line in f.read_bytes().splitlines()
    ]


def assert_equals_pipe(rows, nlp, texts):
    for row, doc in zip(rows, nlp.pipe(texts), strict=True):
        group = doc.spans["shact"]
        assert [span.pop("score") for span in row["spans"]] == pytest.approx(
            group.attrs["scores"], abs=1e-4
        )
        expected = [(s.start_char, s.end_char, s.label_, s.text) for s in group]
        assert [tuple(span.values()) for span in row["spans"]] == expected


def test_a_folder_of_every_kind_of_input(shact, any_folder, any_nlp, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    (source / "a.txt").write_bytes("\ufeffAda left\r\nLeeds .".encode())
    lines = "".join(json.dumps({"text": text}) + "\r\n\r\n" for text in TEXTS)
    (source / "b.jsonl").write_bytes(f"\ufeff{lines}".encode())
    table = pyarrow.table({"id": range(8), "text": TEXTS * 2})
    pyarrow.parquet.write_table(table, source / "c.parquet", row_group_size=5)
    DocBin(docs=map(any_nlp.make_doc, TEXTS)).to_disk(source / "d.spacy")
    (source / "e.pdf").touch()
    assert "e.pdf" in shact("apply", any_folder, source, "-o", source / "out", "--shard-size", 3)
    rows = read_rows(source / "out")
    jsonl_ids, docbin_ids = (
        (f"b.jsonl:{i}" for i in (1, 3, 5, 7)),
        (f"d.spacy:{i + 1}" for i in range(4)),
    )
    assert [row["id"] for row in rows] == ["a.txt", *jsonl_ids, *range(8), *docbin_ids]
    assert_equals_pipe(rows, any_nlp, ["Ada left\r\nLeeds .", *TEXTS * 4])


def test_parquet_and_spacy_output(shact, saved, nlp, tmp_path):
    texts = write_rows(tmp_path / "in.jsonl", 6)
    for name in ("parquet", "spacy"):
        shact("apply", saved(), tmp_path / "in.jsonl", "-o", tmp_path / name, "--format", name)
    assert_equals_pipe(pyarrow.parquet.read_table(tmp_path / "parquet").to_pylist(), nlp, texts)
    docbin = DocBin().from_disk(tmp_path / "spacy" / "part-000000.spacy")
    docs = list(docbin.get_docs(spacy.blank("en").vocab))
    assert [(doc.user_data["id"], doc.text) for doc in docs] == list(enumerate(texts))
    assert [len(docs[0].spans[key]) for key in ("shact", "shact_candidates")] == [2, 7]


def test_bad_rows_are_set_aside_and_the_status_says_so_every_time(shact, saved, tmp_path):
    good = b'{"key": "k", "body": "Ada left Leeds ."}'
    bad = [b"{oops", b"[1]", b'{"key": 1}', b'{"key": 2, "body": null}', b'{"body": "a"}', b"\xff"]
    (tmp_path / "in.jsonl").write_bytes(
        b"\n".join([good, *bad, b'{"key": 3, "body": "\\ud83d"}', good])
    )
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", tmp_path / "out", "--id-key", "key"]
    for _ in range(2):
        assert "7 bad rows" in shact(*arguments, "--text-key", "body", status=3)
        assert [len(row["spans"]) for row in read_rows(tmp_path / "out")] == [2, 2]
        errors = read_rows(tmp_path / "out", "errors.jsonl")
        assert [(e["file"], e["line"]) for e in errors] == [("in.jsonl", i) for i in range(2, 9)]
        assert len({error["cause"] for error in errors}) == 7


def test_other_results_are_never_mixed_in_or_overwritten(shact, saved, tmp_path):
    source, output = tmp_path / "in.jsonl", tmp_path / "out"
    write_rows(source, 4)
    assert "['id', 'text'] with --text-key" in shact(
        "apply", saved(), source, "-o", output, "--text-key", "x", status=1
    )
    shact("apply", saved(), source, "-o", output)
    before = read_rows(output)
    assert "another model" in shact("apply", saved("hitrans"), source, "-o", output, status=1)
    assert "another --format" in shact(
        "apply", saved(), source, "-o", output, "--format", "spacy", status=1
    )
    write_rows(source, 5)
    assert "another input" in shact("apply", saved(), source, "-o", output, status=1)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").touch()
    assert "not an empty folder" in shact(
        "apply", saved(), source, "-o", tmp_path / "mine", status=1
    )
    assert read_rows(output) == before


def start_until_first_shard(arguments, output):
    process = psutil.Popen([sys.executable, "-m", "spacy", "shact", *map(str, arguments)])
    while not list(output.glob("part-*")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_a_killed_run_goes_on_without_redoing_a_shard(shact, saved, nlp, tmp_path):
    texts, output = write_rows(tmp_path / "in.jsonl", 300), tmp_path / "out"
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", output, "--shard-size", 2]
    process = start_until_first_shard([*arguments, "--n-process", 2], output)
    workers = [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]
    process.kill()
    process.wait()
    while any(is_alive(worker) for worker in workers):
        time.sleep(0.01)
    finished = {file: file.stat().st_mtime_ns for file in output.glob("part-*")}
    assert len(workers) == 2 and 0 < len(finished) < 150
    shact(*arguments)
    assert all(file.stat().st_mtime_ns == modified for file, modified in finished.items())
    assert [row["id"] for row in read_rows(output)] == list(range(300))
    assert_equals_pipe(read_rows(output), nlp, texts)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_ray_survives_a_killed_worker(saved, nlp, tmp_path):
    texts, output = write_rows(tmp_path / "in.jsonl", 300, repeat=5), tmp_path / "out"
    arguments = ["apply", saved(), tmp_path / "in.jsonl", "-o", output, "--shard-size", 4]
    process = start_until_first_shard([*arguments, "--engine", "ray", "-n", 1], output)
    (actor,) = [
        c for c in process.children(recursive=True) if "ShardActor" in " ".join(c.cmdline())
    ]
    actor.kill()
    assert len(list(output.glob("part-*"))) < 75
    assert process.wait(timeout=400) == 0
    assert [row["id"] for row in read_rows(output)] == list(range(300))
    assert_equals_pipe(read_rows(output), nlp, texts)


def test_ray_on_a_cluster_of_three_nodes(saved, nlp, tmp_path):
    texts, output = write_rows(tmp_path / "in.jsonl", 40), tmp_path / "out"
    script = """
import subprocess, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
try:
    for n_cpus in (0, 1, 1):  # the head has no CPU, so the other nodes do all the work
        cluster.add_node(num_cpus=n_cpus, include_dashboard=False)
    sys.exit(subprocess.call([*sys.argv[1:], "--address", cluster.address]))
finally:
    cluster.shutdown()
"""
    command = [sys.executable, "-m", "spacy", "shact", "apply", saved(), tmp_path / "in.jsonl"]
    command += ["-o", output, "--shard-size", "4", "--engine", "ray"]
    environment = os.environ | PRIVATE_RAY
    subprocess.run(
        [sys.executable, "-c", script, *command], env=environment, check=True, timeout=400
    )
    assert [row["id"] for row in read_rows(output)] == list(range(40))
    assert_equals_pipe(read_rows(output), nlp, texts)


def test_our_own_ray_cannot_send_http_requests():
    script = (
        "import os, requests; from spacy_shact.collection.on_ray import PRIVATE_RAY;"
        "os.environ.update(PRIVATE_RAY); requests.get('http://127.0.0.2:9')"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InvalidProxyURL" in result.stderr
