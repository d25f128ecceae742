import logging
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from tests.engines.models import MODELS
from tests.engines.signatures import check_call

from skysift_engines import choice
from skysift_engines.errors import BackendError
from skysift_engines.networks import SCOUT, SHIPPED
from skysift_engines.openvino_backend import OpenVINOBackend
from skysift_engines.tensorrt_backend import TensorRTBackend
from skysift_engines.tensorrt_engine import build_engine

trt = pytest.importorskip("tensorrt_rtx")

from tests.engines import stand_in  # noqa: E402


@pytest.fixture
def gpu(monkeypatch, tmp_path, caplog):
    gpu = stand_in.Gpu()
    cuda = stand_in.cuda_module(gpu)
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=cuda))
    monkeypatch.setitem(sys.modules, "pycuda.driver", cuda)
    monkeypatch.setitem(sys.modules, "tensorrt", stand_in.tensorrt_module(gpu))
    monkeypatch.setattr(choice, "NVIDIA_DEVICES", [tmp_path])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    caplog.set_level(logging.INFO)
    return gpu


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_real_engine_builds_from_each_shipped_model(model):
    assert len(build_engine(trt, trt.Logger(trt.Logger.ERROR), model, MODELS[model])) > 100_000


def test_a_file_that_tensorrt_cannot_parse_is_named(tmp_path):
    (tmp_path / "junk.onnx").write_bytes(b"junk")
    with pytest.raises(BackendError, match=r"cannot read .*junk\.onnx"):
        build_engine(trt, trt.Logger(trt.Logger.INTERNAL_ERROR), tmp_path / "junk.onnx", SCOUT)


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_inputs_of_any_shape_give_what_the_cpu_gives_and_allocate_nothing(gpu, ground, model):
    gpu.model = model
    shapes = MODELS[model].inputs[::-1] * 2
    tiles = [
        np.stack([ground[9 * k + n :, 7:][:h, :w] for n in range(batch)]) for k, (batch, h, w, _) in enumerate(shapes)
    ]
    backend = choice.open_backend("auto", model, MODELS[model])
    buffers = len(gpu.memory), len(gpu.pinned)
    for cells, expected in zip(backend.run(tiles), OpenVINOBackend(model, MODELS[model]).run(tiles), strict=True):
        np.testing.assert_array_equal(cells, expected)
    assert backend.name.startswith("tensorrt")
    assert (len(gpu.memory), len(gpu.pinned)) == buffers
    backend.close()
    assert (gpu.memory, gpu.contexts) == ({}, 0)


def test_an_engine_is_built_once_for_each_gpu_version_and_model(gpu, caplog, tmp_path):
    def builds(model=SHIPPED["person"]):
        caplog.clear()
        TensorRTBackend(model, SCOUT).close()
        return "building" in caplog.text

    assert [builds(), builds()] == [True, False]
    gpu.name = "Another"
    assert [builds(), builds()] == [True, False]
    sys.modules["tensorrt"].__version__ = "99"
    assert builds()
    copy = tmp_path / "copy.onnx"
    copy.write_bytes(SHIPPED["person"].read_bytes())
    assert not builds(copy)
    copy.write_bytes(SHIPPED["person"].read_bytes() + b"\x32\x01x")  # sets the model's doc string
    assert builds(copy)
    for engine in tmp_path.rglob("*.engine"):
        engine.write_bytes(b"damaged")
    assert [builds(), builds()] == [True, False]


def test_a_cache_that_cannot_be_written_costs_only_a_warning(gpu, caplog, tmp_path):
    (tmp_path / "skysift").touch()
    TensorRTBackend(SHIPPED["person"], SCOUT).close()
    assert "cannot be cached" in caplog.text


@pytest.mark.parametrize(
    "call", ["init", "deserialize_cuda_engine", "create_execution_context", "mem_alloc", "set_tensor_address"]
)
def test_a_failure_at_the_start_is_an_error_and_leaks_nothing(gpu, call):
    gpu.failing = {call}
    with pytest.raises(BackendError):
        choice.open_backend("tensorrt", SHIPPED["person"], SCOUT)
    assert (gpu.memory, gpu.contexts) == ({}, 0)


@pytest.mark.parametrize(("call", "side"), [("execute_async_v3", 64), ("synchronize", 64), (None, 1040)])
def test_a_failure_in_flight_is_an_error_and_never_stale_cells(gpu, ground, call, side):
    backend = TensorRTBackend(SHIPPED["person"], SCOUT)
    gpu.failing = {call}
    with pytest.raises(BackendError):
        backend.run([ground[None, :side, :side]])


def test_an_output_larger_than_its_buffer_is_never_written(gpu, ground):
    backend = TensorRTBackend(SHIPPED["person"], replace(SCOUT, most_values=100))
    with pytest.raises(BackendError, match="in its buffer"):
        backend.run([ground[None, :64, :64]])
    assert not gpu.queue


def test_auto_says_why_a_gpu_is_not_used(gpu, caplog):
    gpu.failing = {"init"}
    assert choice.open_backend("auto", SHIPPED["person"], SCOUT).name.startswith("openvino")
    assert "init failed" in caplog.text


@pytest.mark.parametrize(("arguments", "keywords"), [((), {}), (("1",), {}), ((1, 2), {}), ((), {"stream": 1})])
def test_the_stand_in_refuses_what_tensorrt_would(arguments, keywords):
    context = type("IExecutionContext", (), {})()
    check_call(trt.IExecutionContext.execute_async_v3, (context,), {"stream_handle": 1})
    with pytest.raises(TypeError):
        check_call(trt.IExecutionContext.execute_async_v3, (context, *arguments), keywords)


@pytest.mark.skipif(not stand_in.real_cuda, reason="without pycuda its calls go unchecked; see .ci/build-pycuda")
def test_the_stand_in_refuses_what_pycuda_would(gpu):
    with pytest.raises(TypeError, match="no overload"):
        sys.modules["pycuda.driver"].mem_alloc(np.float32(16))
