"""Linear layers by oneDNN, against float64."""

import pytest
import torch

from rewardaudit.engine.fused import products

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.mark.parametrize("has_bias", [False, True])
@torch.no_grad()
def test_any_number_of_rows_is_exact_and_meets_few_shapes(has_bias, monkeypatch):
    layer, shapes, product = torch.nn.Linear(8, 5, has_bias), set(), products.onednn_linear

    def recorded(inputs, *rest):
        shapes.add(inputs.shape)
        return product(inputs, *rest)

    monkeypatch.setattr(products, "prefers_onednn", lambda: True)
    monkeypatch.setattr(products, "onednn_linear", recorded)
    for rows in [*range(0, 1200, 7), 512, 513]:
        inputs, states = torch.randn(rows, 8), torch.randn(rows, 5)
        exact = inputs.double() @ layer.weight.double().T + (layer.bias if has_bias else 0)
        found = products.linear(inputs, layer.weight, layer.bias, torch.empty(rows, 5))
        assert torch.allclose(found.double(), exact, atol=1e-5)
        exact += states
        assert torch.allclose(products.add_linear(states, layer, inputs).double(), exact, atol=1e-5)
    assert 0 < len(shapes) <= 32


@pytest.mark.parametrize(
    ("features", "expected"),
    [({"sse4a", "avx512_f"}, True), ({"sse4a", "avx2"}, False), ({"avx512_f"}, False)],
)
def test_only_amd_with_avx512_prefers_it(features, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    assert products.prefers_onednn.__wrapped__() is expected
