import pytest
import torch
from torch import nn

from hf_spans.core import products
from hf_spans.core.batching import pad_batch
from hf_spans.core.inference import batch_outputs

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
CPU = torch.device("cpu")


@pytest.fixture
def rerouted(monkeypatch):
    """The products that went to oneDNN, on any CPU."""
    calls, onednn_linear = [], products.onednn_linear
    monkeypatch.setattr(products, "_mkl_is_slow", lambda: True)
    monkeypatch.setattr(products, "onednn_linear", lambda *tensors: calls.append(1) or onednn_linear(*tensors))
    return calls


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("is_weight_transposed", [True, False])
@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x[:, 0], lambda x: x.transpose(0, 1), lambda x: x[None], lambda x: x[:1].expand_as(x)],
    ids=["tokens", "first token", "transposed", "four axes", "expanded"],
)
def test_the_product_is_torchs_own(rerouted, view, has_bias, is_weight_transposed):
    layer, values = nn.Linear(256, 300, has_bias), view(torch.randn(64, 3, 256))
    if is_weight_transposed:
        layer.weight = nn.Parameter(torch.randn(256, 300).T / 16)
    with torch.inference_mode(), products.fast_products(CPU):
        found = layer(values)
    assert len(rerouted) == 1
    torch.testing.assert_close(found, layer(values))


def test_small_products_and_other_precisions_stay_with_torch(rerouted):
    layer, values = nn.Linear(256, 300), torch.randn(64, 256)
    with torch.inference_mode(), products.fast_products(CPU):
        layer(values[:2])
        with torch.autocast("cpu"):
            assert layer(values).dtype == torch.bfloat16
    layer.double()
    with torch.inference_mode(), products.fast_products(CPU):
        layer(values.double())
    assert not rerouted


def test_prediction_uses_it_and_leaves_training_alone(rerouted):
    model = nn.Sequential(nn.Embedding(9, 256), nn.Linear(256, 300))
    inputs = [{"input_ids": [3] * 64}]
    batch_outputs(lambda input_ids, **_: (model(input_ids),), inputs, lambda own: pad_batch(own, {}), CPU, None)
    model(torch.full((1, 64), 3)).sum().backward()
    assert len(rerouted) == 1
    assert model[1].weight.grad.any()
