import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import gelu
from transformers.activations import ACT2FN

from spacy_shact.models.base import fast_cpu_layers
from spacy_shact.models.base.batch import Ragged
from spacy_shact.models.base.device import cpu_has_bf16, prefers_onednn
from spacy_shact.models.base.fast_cpu_layers import Dropout, Linear, use_fast_layers
from spacy_shact.models.encoders.attention import WindowAttention


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("n_rows", [1, 64, 70])
def test_onednn_gives_the_same_products_and_gradients(n_rows, monkeypatch):
    layer, states = Linear(torch.nn.Linear(8, 5)), torch.randn(n_rows, 8, requires_grad=True)
    results = []
    for choice in (False, True):
        monkeypatch.setattr(fast_cpu_layers, "prefers_onednn", lambda choice=choice: choice)
        output = layer(states)
        inputs = [states, layer.weight, layer.bias]
        results.append([output, *torch.autograd.grad(output.square().sum(), inputs)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(
    ("has", "cap", "expected"),
    [
        ("avx512_f avx512_bf16 sse4a", "", (True, True)),
        ("avx512_f avx512_bf16 sse4a", "avx512_core_vnni", (False, True)),
        ("avx512_f avx512_bf16 sse4a", "AVX2", (False, False)),
        ("avx512_f", "", (False, False)),
    ],
)
def test_kernels_follow_the_instructions_and_onednns_cap(has, cap, expected, monkeypatch):
    capabilities = dict.fromkeys(has.split(), True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities, raising=False)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    assert (
        cpu_has_bf16.__wrapped__(),
        prefers_onednn.__wrapped__(),
    ) == expected


@pytest.mark.parametrize(("device", "kinds"), [("cpu", [Linear, Dropout]), ("meta", None)])
def test_layers_are_replaced_on_a_cpu_only_and_keep_their_weights(device, kinds):
    plain = [torch.nn.Linear(3, 2, device=device), torch.nn.Dropout(0.2)]
    network = torch.nn.Sequential(*plain).eval()
    use_fast_layers(network)
    assert list(map(type, plain)) == [torch.nn.Linear, torch.nn.Dropout]
    assert list(map(type, network)) == (kinds or list(map(type, plain)))
    assert network.get_parameter("0.weight") is plain[0].weight
    assert network[1].p == 0.2 and not network[1].training


def test_an_encoders_gelu_runs_on_few_shapes(monkeypatch):
    network, shapes = torch.nn.Sequential(ACT2FN["gelu"], torch.nn.Linear(4, 4)), set()
    use_fast_layers(network)
    monkeypatch.setattr(torch.nn.functional, "gelu", lambda x: shapes.add(x.shape) or gelu(x))
    for n_rows in range(257, 321):
        states = torch.randn(n_rows, 4)
        torch.testing.assert_close(network[0](states), gelu(states))
    assert shapes == {(288, 4), (320, 4)}


def test_dropout_keeps_the_mean_and_draws_a_new_mask_each_time():
    first, second = (Dropout(0.25)(torch.ones(300, 300)) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first * second).mean().item() == pytest.approx(1, abs=0.02)


@given(
    st.lists(st.integers(1, 70), min_size=1, max_size=5), st.sampled_from([None, 3]), st.booleans()
)
def test_attention_in_bands_equals_each_window_alone(lengths, reach, is_training):
    parts = torch.randn(3, sum(lengths) + 5, 2, 4)
    attend = WindowAttention(
        Ragged.of(lengths, parts.device), parts.shape[1], Dropout(0).train(is_training)
    )

    def bias(queries, keys):
        return reach and -1e4 * ((keys - queries[:, None, :, None]).abs() > reach)

    expected = []
    for query, key, value in parts[:, :-5].split(lengths, dim=1):
        logits = torch.einsum("ihd,jhd->hij", query, key) / 2
        apart = (torch.arange(len(key)) - torch.arange(len(key))[:, None]).abs()
        weights = logits.masked_fill(apart > (reach or 99), -torch.inf).softmax(dim=-1)
        expected.append(torch.einsum("hij,jhd->ihd", weights, value).flatten(1))
    torch.testing.assert_close(attend(*parts, bias)[:-5], torch.cat(expected), atol=1e-5, rtol=1e-4)


def test_dropout_reaches_attention():
    attend = WindowAttention(Ragged.of([9], torch.device("cpu")), 9, Dropout(0.5))
    parts = torch.randn(3, 9, 2, 4)
    assert not torch.equal(attend(*parts, lambda *_: None), attend(*parts, lambda *_: None))
