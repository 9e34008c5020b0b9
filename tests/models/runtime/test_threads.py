import io
import os
from multiprocessing.reduction import ForkingPickler
from pickle import loads
from types import SimpleNamespace

import pytest
import torch
from threadpoolctl import threadpool_info

from spacy_shact.models.runtime import threads

from ...examples import NESTED, examples_of, scored


@pytest.mark.parametrize(
    ("n_cores", "others", "quota", "expected"),
    [(2, 0.1, 2, 2), (2, 0.5, 2, 1), (2, 2.0, 2, 1), (8, 3.0, 8, 5), (64, 0.0, 2, 2)],
)
def test_free_cores_follow_the_recent_load_and_the_quota(
    n_cores, others, quota, expected, monkeypatch
):
    clock = SimpleNamespace(now=0.0, others=0.0)
    ticking = SimpleNamespace(monotonic=lambda: clock.now, process_time=lambda: clock.now)

    def cpu_times(percpu):
        ours = SimpleNamespace(user=(clock.now + clock.others) / n_cores, system=0)
        return [*[ours] * n_cores, SimpleNamespace(user=clock.now, system=0)]  # and one not ours

    monkeypatch.setattr(threads, "time", ticking)
    monkeypatch.setattr(threads.psutil, "cpu_times", cpu_times)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(n_cores)), raising=False)
    monkeypatch.setattr(threads, "n_usable_cores", lambda: quota)
    load = threads.Load()
    clock.now, clock.others = 1.0, others
    assert load.n_free_cores() == expected
    clock.now = 2.0
    assert load.n_free_cores() == quota


@pytest.mark.parametrize(("n_free", "expected"), [(1, 1), (8, 2)])
def test_a_pass_gets_the_free_cores_and_leaves_the_settings(nlp, n_free, expected, monkeypatch):
    seen = []
    encoder = nlp.get_pipe("shact_spans").model.network.encoder
    encoder.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    monkeypatch.setattr(threads._load(), "n_free_cores", lambda: n_free)
    torch.set_num_threads(2)
    try:
        before = threadpool_info()
        nlp("Ada left")
        nlp.update(examples_of(nlp, NESTED[:1]))
        assert set(seen) == {expected}
        assert torch.get_num_threads() == 2 and threadpool_info() == before
    finally:
        torch.set_num_threads(1)


def test_a_pipeline_goes_to_a_new_process_with_no_file_descriptors(nlp):
    """forkserver passes at most 256, and a 24-layer encoder has 391 tensors."""
    sent = io.BytesIO()
    ForkingPickler(sent).dump(nlp.get_pipe("shact_spans"))
    assert not any(p.is_shared() for p in nlp.get_pipe("shact_spans").model.network.parameters())
    assert scored(loads(sent.getvalue())(nlp.make_doc("Ada left"))) == scored(nlp("Ada left"))
