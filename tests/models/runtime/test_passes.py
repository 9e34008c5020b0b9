"""Keeping a device busy, within its memory. The CPU stands in for it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import spacy
import torch
from torch.nn.functional import scaled_dot_product_attention

from spacy_shact.autoconfig.options import InitOptions
from spacy_shact.bulk import local_engine
from spacy_shact.bulk.apply import parse_gpu_ids
from spacy_shact.errors import ShactError
from spacy_shact.models.encoders import attention
from spacy_shact.models.runtime import passes, unused_gpu
from spacy_shact.models.runtime.precision import settle_precision
from spacy_shact.models.runtime.thinc_model import SpanModel

from ...examples import NESTED, examples_of, scored

TEXTS = ["Ada left Leeds .", "", "the mayor of Leeds met her father 's cook .", "it rained ."]
CARD = torch.device("cuda", 0)


def network_of(nlp):
    return nlp.get_pipe("shact_spans").model.network


def run_ahead(monkeypatch):
    traits = SpanModel.traits
    monkeypatch.setattr(SpanModel, "traits", lambda self: replace(traits(self), runs_ahead=True))


def test_the_next_batch_is_on_the_device_while_the_last_is_annotated(nlp, monkeypatch):
    expected, events = [scored(doc) for doc in nlp.pipe(TEXTS * 2)], []
    run_ahead(monkeypatch)
    network_of(nlp).encoder.register_forward_hook(lambda *_: events.append("encode"))
    found = []
    for doc in nlp.pipe(TEXTS * 2, batch_size=2):
        events.append("doc")
        found.append(scored(doc))
    assert found == [pytest.approx(scores, abs=1e-5) for scores in expected]
    assert " ".join(events) == "encode encode doc doc encode doc doc encode doc doc doc doc"


def short_of_memory(nlp, monkeypatch, part, most_pieces):
    network, sizes = network_of(nlp), []
    work = getattr(network, part)

    def limited(batch, *others, **options):
        sizes.append(len(batch.piece_ids))
        if sizes[-1] > most_pieces:
            raise torch.OutOfMemoryError
        return work(batch, *others, **options)

    monkeypatch.setattr(network, part, limited)
    return sizes


@pytest.mark.parametrize("is_ahead", [False, True])
@pytest.mark.parametrize("part", ["encode", "predict"])
def test_a_pass_that_does_not_fit_is_halved(nlp, monkeypatch, part, is_ahead):
    expected = [scored(doc) for doc in nlp.pipe(TEXTS)] * 60
    if is_ahead:
        run_ahead(monkeypatch)
    sizes = short_of_memory(nlp, monkeypatch, part, 600)
    found = [scored(doc) for doc in nlp.pipe(TEXTS * 60, batch_size=500)]
    assert max(sizes) > 600 and found == [pytest.approx(x, abs=1e-5) for x in expected]


def test_the_smallest_pass_may_still_not_fit(nlp, monkeypatch):
    short_of_memory(nlp, monkeypatch, "encode", 0)
    with pytest.raises(torch.OutOfMemoryError):
        nlp(TEXTS[0])


def test_an_update_that_does_not_fit_has_the_same_loss(saved, monkeypatch):
    losses = []
    for most_pieces in (10**6, 600):
        nlp = spacy.load(saved())
        sizes = short_of_memory(nlp, monkeypatch, "encode", most_pieces)
        network_of(nlp).schedule = replace(network_of(nlp).schedule, emphasis=False)
        network_of(nlp).encoder._masking = 0
        losses.append(nlp.update(examples_of(nlp, NESTED * 20), sgd=False)["shact_spans"])
    assert max(sizes) > 600 >= sizes[-1] and losses[1] == pytest.approx(losses[0], rel=0.1)


def test_a_rehearsal_that_does_not_fit_is_halved_for_the_next_update(nlp, monkeypatch):
    examples = examples_of(nlp, ["[Ada]PER left Leeds in a van and it rained ."] * 120)
    optimizer = nlp.resume_training()
    sizes = short_of_memory(nlp, monkeypatch, "drift", 512)
    for _ in range(2):
        nlp.update(examples, sgd=optimizer)
    assert sum(size > 512 for size in sizes) == 1 and sizes[-1] <= 512


def with_cards(monkeypatch, *gibibytes):
    def properties(device):
        return SimpleNamespace(total_memory=gibibytes[getattr(device, "index", device)] << 30)

    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gibibytes))


def test_a_pass_grows_with_the_card(monkeypatch):
    with_cards(monkeypatch, 4, 16, 400)
    base = SimpleNamespace(width=768, n_layers=12)
    sizes = [passes.PassSize().of(base, torch.device("cuda", i)) for i in range(3)]
    assert sizes == [5461, 21845, 131072]


def test_attention_without_padding_gives_the_same(nlp, monkeypatch):
    nlp.get_pipe("shact_spans").precision = "fp32"
    expected, calls = [scored(doc) for doc in nlp.pipe(TEXTS)], []

    def window_by_window(query, key, value, edges, key_edges, longest, longest_key):
        calls.append(lengths := edges.diff().tolist())
        assert edges.dtype == torch.int32 and longest == max(lengths)
        windows = zip(
            *(x.transpose(0, 1).split(lengths, 1) for x in (query, key, value)), strict=True
        )
        return torch.cat([scaled_dot_product_attention(*x) for x in windows], 1).transpose(0, 1)

    monkeypatch.setattr(attention, "flash_kernel", lambda device: window_by_window)
    monkeypatch.setattr(attention, "_HALVES", (torch.float32,))
    assert [scored(doc) for doc in nlp.pipe(TEXTS)] == [
        pytest.approx(x, abs=1e-5) for x in expected
    ]
    assert len(set(calls[0])) == 3


def test_half_precision_is_the_default_on_a_gpu_alone(nlp):
    pipe, encoder = nlp.get_pipe("shact_spans"), network_of(nlp).encoder
    assert settle_precision(pipe.precision, CARD, encoder) == "fp16"
    assert settle_precision(pipe.precision, torch.device("cpu"), encoder) == "fp32"
    assert settle_precision("fp32", CARD, encoder) == "fp32"


def test_gpu_id_alone_chooses_the_recipe():
    options = [InitOptions(), InitOptions(gpu_id=0), InitOptions(gpu_id=0, preset="hitrans")]
    assert [own.preset for own in options] == ["cpu", "gpu", "hitrans"]


def test_apply_starts_enough_workers_for_its_cards(monkeypatch):
    with_cards(monkeypatch, 80, 80, 8)
    monkeypatch.setattr(local_engine, "n_usable_cores", lambda: 6)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1 << 40))
    ids = [parse_gpu_ids(given) for given in ("-1", 0, "0, 1", [2])]
    assert [local_engine.processes_for(own) for own in ids] == [1, 4, 6, 2]
    for wrong in ("0,-1", "first", ""):
        with pytest.raises(ShactError, match="0,1"):
            parse_gpu_ids(wrong)
    with pytest.raises(ShactError, match="finds 3 GPUs"):
        local_engine.check_gpus([0, 3])


@pytest.mark.parametrize(
    ("cuda", "has_cupy", "says"),
    [(None, False, "torch with CUDA"), ("12.8", False, "[cuda12x]"), ("13.0", True, "it, pass")],
)
def test_a_command_names_an_unused_gpu(shact, tmp_path, monkeypatch, cuda, has_cupy, says):
    assert "Note" not in shact("init", "-o", tmp_path / "a.cfg") or unused_gpu._card_name()
    monkeypatch.setattr(unused_gpu, "_card_name", lambda: "NVIDIA T4")
    monkeypatch.setattr(unused_gpu, "find_spec", lambda name: has_cupy)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    said = shact("init", "-o", tmp_path / "a.cfg")
    assert "NVIDIA T4" in said and says in said
