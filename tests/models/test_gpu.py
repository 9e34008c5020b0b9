"""Run with `pytest -m gpu` on a machine with CUDA and cupy."""

import os
import subprocess
import sys

import pytest
import spacy
import torch
from thinc.compat import has_cupy_gpu

from spacy_shact.tree.clustering import gap_tree, linkage_tree

from ..examples import ARCHITECTURES, NESTED, assert_learned, blank, examples_of, fit, scored

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not (has_cupy_gpu and torch.cuda.is_available()), reason="no GPU"),
]
TEXT = "the mayor of Leeds met her father 's cook ."


@pytest.fixture(autouse=True)
def back_to_cpu():
    yield
    spacy.require_cpu()


@pytest.mark.parametrize(("tree", "shape"), [(gap_tree, (8, 29)), (linkage_tree, (8, 30, 30))])
def test_trees_equal_the_cpus_ties_included(tree, shape):
    torch.manual_seed(0)
    values, lengths = torch.randint(5, shape).float(), torch.randint(1, 31, (8,))
    cpu, gpu = tree(values, lengths), tree(values.cuda(), lengths.cuda())
    is_real = torch.arange(29) < lengths[:, None] - 1
    for name, expected in vars(cpu).items():
        assert torch.equal(getattr(gpu, name).cpu()[is_real], expected[is_real])


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.02), ("auto", 0.02)]
)
def test_spans_equal_the_cpus(any_folder, precision, tolerance):
    expected = scored(spacy.load(any_folder)(TEXT))
    spacy.require_gpu()
    nlp = spacy.load(any_folder, config={"components.shact_spans.precision": precision})
    assert nlp.get_pipe("shact_spans").model.device.type == "cuda"
    assert scored(nlp(TEXT)) == pytest.approx(expected, abs=tolerance)


def test_a_stream_without_padding_equals_single_docs_on_the_cpu(any_folder):
    texts = [TEXT, "", "Ada left Leeds .", "it rained ."] * 5
    expected = [scored(doc) for doc in spacy.load(any_folder).pipe(texts)]
    spacy.require_gpu()
    found = [scored(doc) for doc in spacy.load(any_folder).pipe(texts, batch_size=3)]
    assert found == [pytest.approx(scores, abs=0.02) for scores in expected]


def test_a_pass_is_halved_until_it_fits(saved):
    spacy.require_gpu()
    nlp, texts = spacy.load(saved()), [TEXT] * 8000
    expected = scored(nlp(TEXT))
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + (32 << 20)) / total)
    try:
        *_, last = nlp.pipe(texts, batch_size=len(texts))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert scored(last) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_trained_in_mixed_precision_and_loaded_without_a_gpu(encoder, architecture, tmp_path):
    spacy.require_gpu()
    nlp = blank(encoder, {**ARCHITECTURES[architecture], "mixed_precision": True})
    examples = examples_of(nlp, NESTED)
    assert_learned(fit(nlp, examples, steps=200), examples)
    nlp.to_disk(tmp_path)
    script = f"import spacy; print(len(spacy.load({str(tmp_path)!r})({TEXT!r}).spans['shact']))"
    without_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=without_gpu)) == 4
