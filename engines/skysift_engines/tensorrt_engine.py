"""Build a TensorRT engine from an ONNX file, and cache it."""

import hashlib
import logging
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from skysift_engines.errors import BackendError
from skysift_engines.networks import INPUT, Layout

log = logging.getLogger(__name__)


def build_engine(trt: ModuleType, logger: Any, model: Path, layout: Layout) -> bytes:
    builder = trt.Builder(logger)
    flags = trt.NetworkDefinitionCreationFlag
    # Precision comes from the file's Q/DQ nodes. TensorRT 8.6 has no strong typing, and needs leave to use INT8.
    typed = hasattr(flags, "STRONGLY_TYPED")
    network = builder.create_network(1 << int(flags.STRONGLY_TYPED if typed else flags.EXPLICIT_BATCH))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(model.read_bytes()):
        reasons = "; ".join(parser.get_error(i).desc() for i in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read {model}: {reasons}")
    ports = [*map(network.get_input, range(network.num_inputs)), *map(network.get_output, range(network.num_outputs))]
    layout.check(model, {port.name: tuple(port.shape) for port in ports})

    config = builder.create_builder_config()
    if not typed:
        config.set_flag(trt.BuilderFlag.INT8)
    profile = builder.create_optimization_profile()
    profile.set_shape(INPUT, *layout.inputs)
    config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError(f"TensorRT {trt.__version__} could not build an engine from {model}")
    return bytes(plan)


def load_engine(trt: ModuleType, logger: Any, runtime: Any, model: Path, layout: Layout, gpu: str) -> Any:
    """An engine fits one model, one kind of GPU and one TensorRT, so all three name it in the cache."""
    key = hashlib.sha256(model.read_bytes() + repr((gpu, trt.__name__, trt.__version__, layout.inputs)).encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skysift" / "engines"
    path = cache / f"{key.hexdigest()[:32]}.engine"
    if path.exists():
        engine = runtime.deserialize_cuda_engine(path.read_bytes())
        if engine is not None:
            return engine
        log.warning("the cached engine %s does not load, so it is built again", path)

    log.info("building a TensorRT engine for %s, which can take minutes and happens once", gpu)
    plan = build_engine(trt, logger, model, layout)
    engine = runtime.deserialize_cuda_engine(plan)
    if engine is None:
        raise BackendError(f"TensorRT built an engine that it cannot load on {gpu}")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(plan)
        draft.replace(path)
    except OSError as error:
        log.warning("the engine cannot be cached, so the next start builds it again: %s", error)
    return engine
