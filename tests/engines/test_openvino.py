import subprocess
import sys

import numpy as np
import onnx
import pytest
from tests.engines.models import MODELS

from skysift_engines.errors import BackendError
from skysift_engines.networks import SCOUT, SHIPPED
from skysift_engines.openvino_backend import MOST_SHAPES, OpenVINOBackend


def test_cells_come_back_in_order_whatever_the_mix_of_shapes(ground, monkeypatch):
    monkeypatch.setattr("skysift_engines.openvino_backend.PIXELS_BEFORE_COMPILING", 30_000)
    backend = OpenVINOBackend(SHIPPED["person"], SCOUT)
    tiles = [ground[None, n : n + 64, : 32 + 16 * (n // 3)] for n in range(3 * (MOST_SHAPES + 1))]
    for tile, cells in zip(tiles, backend.run(tiles), strict=True):
        assert cells.shape == (1, 5, 8, tile.shape[2] // 8)
        for _ in range(5):
            np.testing.assert_array_equal(cells, backend.run([tile])[0])


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_every_layer_of_each_shipped_model_takes_symmetric_int8(model):
    graph = onnx.load(model).graph
    makers = {node.output[0]: node for node in graph.node}
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    feeders = [makers[name] for node in graph.node if node.op_type == "Conv" for name in node.input[:2]]
    assert {node.op_type for node in feeders} == {"DequantizeLinear"}
    assert all(constants[node.input[2]].dtype == np.int8 and not constants[node.input[2]].any() for node in feeders)


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_no_pair_of_products_can_overflow_16_bits_on_a_cpu_without_vnni(model):
    graph = onnx.load(model).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    pairs = [node.input[:2] for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] in constants]
    largest = max(abs(constants[kernel].T / constants[scales]).max() for kernel, scales in pairs)
    assert 2 * 255 * round(largest) < 2**15


def test_the_shipped_models_are_small():
    assert sum(model.stat().st_size for model in MODELS) < 25e6


def test_another_kind_of_network_is_refused_with_its_shapes(tmp_path):
    text = (
        '<ir_version: 8, opset_import: ["": 17]> g (float[1,3,64,64] images) => (float[1,3,64,64] y) {y = Relu(images)}'
    )
    onnx.save(onnx.parser.parse_model(text), tmp_path / "other.onnx")
    with pytest.raises(BackendError, match=r"not a scout.*\[1, 3, 64, 64\]"):
        OpenVINOBackend(tmp_path / "other.onnx", SCOUT)


def test_a_signal_is_survived_after_back_ends_have_come_and_gone():
    script = """
import gc, signal, numpy
from skysift_engines.openvino_backend import OpenVINOBackend
from skysift_engines.networks import SCOUT, SHIPPED
backends = [OpenVINOBackend(SHIPPED["person"], SCOUT) for _ in range(2)]
[backend.run([numpy.zeros((1, 32, 32, 3), "u1")]) for backend in backends]
while backends:
    backends.pop(0)
    gc.collect()
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
signal.raise_signal(signal.SIGUSR1)
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"handled\n"
