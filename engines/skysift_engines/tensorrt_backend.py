"""Run the scout on an NVIDIA GPU with TensorRT and pycuda."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from skysift_engines.backend import BackendError
from skysift_engines.scout import CELL_PX, CELL_VALUES, INPUT, MAX_SIDE_PX, OUTPUT
from skysift_engines.tensorrt_engine import load_engine


class TensorRTBackend:
    """Use it from the thread that made it: CUDA's context belongs to a thread."""

    def __init__(self, model: Path) -> None:
        try:
            import pycuda.driver as cuda
            import tensorrt as trt
        except ImportError as error:
            raise BackendError(f"TensorRT cannot be loaded ({error}); see skysift's `tensorrt` extra") from error
        self._cuda = cuda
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
            self._engine = load_engine(trt, self._logger, self._runtime, model, gpu)
            self._execution = self._engine.create_execution_context()
            _require(self._execution is not None, "make an execution context; the GPU may be out of memory")

            self._stream = cuda.Stream()
            self._pinned = {
                INPUT: cuda.pagelocked_empty(MAX_SIDE_PX**2 * 3, np.uint8),
                OUTPUT: cuda.pagelocked_empty((MAX_SIDE_PX // CELL_PX) ** 2 * CELL_VALUES, np.float32),
            }
            self._on_gpu = {}
            for name, pinned in self._pinned.items():
                memory = self._on_gpu[name] = cuda.mem_alloc(pinned.nbytes)
                undo.callback(memory.free)
                _require(self._execution.set_tensor_address(name, int(memory)), f"bind the tensor {name}")
            self._undo = undo.pop_all()

    def run(self, tiles: Sequence[np.ndarray]) -> list[np.ndarray]:
        with self._cuda_errors():
            return [self._run_tile(tile) for tile in tiles]

    def close(self) -> None:
        with self._cuda_errors():
            self._undo.close()

    def _run_tile(self, tile: np.ndarray) -> np.ndarray:
        _require(self._execution.set_input_shape(INPUT, (1, *tile.shape)), f"take a tile of shape {tile.shape}")
        shape = CELL_VALUES, tile.shape[0] // CELL_PX, tile.shape[1] // CELL_PX
        pixels, cells = self._pinned[INPUT][: tile.size], self._pinned[OUTPUT][: np.prod(shape)]
        np.copyto(pixels.reshape(tile.shape), tile)
        self._cuda.memcpy_htod_async(self._on_gpu[INPUT], pixels, self._stream)
        _require(self._execution.execute_async_v3(self._stream.handle), "run the engine")
        self._cuda.memcpy_dtoh_async(cells, self._on_gpu[OUTPUT], self._stream)
        self._stream.synchronize()
        return cells.reshape(shape).copy()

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
