"""Run a network on an NVIDIA GPU with TensorRT and pycuda."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path

import numpy as np

from skysift_engines.errors import BackendError
from skysift_engines.networks import INPUT, Layout
from skysift_engines.tensorrt_engine import load_engine


class TensorRTBackend:
    """Use it from the thread that made it: CUDA's context belongs to a thread."""

    library = "tensorrt"

    def __init__(self, model: Path, layout: Layout) -> None:
        try:
            import pycuda.driver as cuda
            import tensorrt as trt
        except ImportError as error:
            raise BackendError(f"TensorRT cannot be loaded ({error}); see skysift's `tensorrt` extra") from error
        self._cuda, self._output = cuda, layout.output
        with self._cuda_errors(), ExitStack() as undo:
            cuda.init()
            device = cuda.Device(0)
            # TensorRT works in the primary context, so our buffers must live there too.
            context = device.retain_primary_context()
            context.push()
            undo.callback(context.pop)
            undo.callback(self._drop_engine)
            gpu = f"{device.name()}, compute {'.'.join(map(str, device.compute_capability()))}"
            self.name = f"tensorrt {trt.__version__} ({gpu})"

            self._logger = trt.Logger(trt.Logger.ERROR)
            self._runtime = trt.Runtime(self._logger)
            self._engine = load_engine(trt, self._logger, self._runtime, model, layout, gpu)
            self._execution = self._engine.create_execution_context()
            _require(self._execution is not None, "make an execution context; the GPU may be out of memory")

            self._stream = cuda.Stream()
            self._pinned = {
                INPUT: cuda.pagelocked_empty(prod(layout.inputs[-1]), np.uint8),
                layout.output: cuda.pagelocked_empty(layout.most_values, np.float32),
            }
            self._on_gpu = {}
            for name, pinned in self._pinned.items():
                memory = self._on_gpu[name] = cuda.mem_alloc(pinned.nbytes)
                undo.callback(memory.free)
                _require(self._execution.set_tensor_address(name, int(memory)), f"bind the tensor {name}")
            self._undo = undo.pop_all()

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        with self._cuda_errors():
            return [self._run_one(pixels) for pixels in inputs]

    def close(self) -> None:
        with self._cuda_errors():
            self._undo.close()

    def _run_one(self, pixels: np.ndarray) -> np.ndarray:
        _require(self._execution.set_input_shape(INPUT, pixels.shape), f"take pixels of shape {pixels.shape}")
        shape = tuple(self._execution.get_tensor_shape(self._output))
        _require(0 < prod(shape) <= self._pinned[self._output].size, f"fit an output of shape {shape} in its buffer")
        sent, received = self._pinned[INPUT][: pixels.size], self._pinned[self._output][: prod(shape)]
        np.copyto(sent.reshape(pixels.shape), pixels)
        self._cuda.memcpy_htod_async(self._on_gpu[INPUT], sent, self._stream)
        _require(self._execution.execute_async_v3(self._stream.handle), "run the engine")
        self._cuda.memcpy_dtoh_async(received, self._on_gpu[self._output], self._stream)
        self._stream.synchronize()
        return received.reshape(shape).copy()

    def _drop_engine(self) -> None:
        """While the context is still current, and in the order that TensorRT demands."""
        for name in ("_execution", "_engine", "_runtime", "_stream", "_pinned"):
            vars(self).pop(name, None)

    @contextmanager
    def _cuda_errors(self) -> Iterator[None]:
        try:
            yield
        except self._cuda.Error as error:
            raise BackendError(f"CUDA failed: {error}") from error


def _require(succeeded: bool, action: str) -> None:
    """TensorRT reports failure by its return value, and raises nothing."""
    if not succeeded:
        raise BackendError(f"TensorRT could not {action}")
