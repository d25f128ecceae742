"""Run a network on the CPU with OpenVINO."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np

from skysift_engines.errors import BackendError
from skysift_engines.networks import Layout, Shape

# OpenVINO imports its model converter if it can, and the converter reports usage over the network.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402

# Tiles run side by side, which scales better than threads within one. A 1080p frame has too few for more.
MOST_STREAMS = 4
# A network compiled for one shape is faster than the one for any shape, and gives the same cells.
# Compiling pays for itself only over tens of megapixels, so a shape must first have had this many.
PIXELS_BEFORE_COMPILING = 20_000_000
# Each takes memory. A whole frame has one shape for each pyramid level, and the scheduler has a few of its own.
MOST_SHAPES = 7

# One for the process. Each swaps in a stack for signals, and freeing two out of order makes the next signal a crash.
_CORE = ov.Core()


class OpenVINOBackend:
    library, name = "openvino", "openvino (CPU)"

    def __init__(self, model: Path, layout: Layout) -> None:
        try:
            self._model = _CORE.read_model(model.read_bytes())
        except RuntimeError as error:
            raise BackendError(f"{model} is not an ONNX model that OpenVINO can read") from error
        ports = [*self._model.inputs, *self._model.outputs]
        layout.check(
            model,
            {port.any_name: tuple(d.get_length() if d.is_static else -1 for d in port.partial_shape) for port in ports},
        )
        self._pixels: Counter[Shape] = Counter()
        # The one under None takes any shape. A network that has only one shape is compiled for it at once.
        self._queues: dict[Shape | None, ov.AsyncInferQueue] = {}
        self._only = layout.inputs[0] if len(set(layout.inputs)) == 1 else None

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        outputs: dict[int, np.ndarray] = {}
        queues = [self._queue(pixels.shape) for pixels in inputs]
        for number, (pixels, queue) in enumerate(zip(inputs, queues, strict=True)):
            tensor = queue[queue.get_idle_request_id()].get_input_tensor()
            tensor.shape = list(pixels.shape)
            np.copyto(tensor.data, pixels)
            queue.start_async(userdata=(outputs, number))
        for queue in queues:
            queue.wait_all()
        return [outputs[number] for number in range(len(inputs))]

    def close(self) -> None:
        self._queues.clear()

    def _queue(self, shape: Shape) -> ov.AsyncInferQueue:
        self._pixels[shape] += prod(shape[:-1])
        worth_it = self._pixels[shape] > PIXELS_BEFORE_COMPILING and len(self._queues) <= MOST_SHAPES
        key = shape if worth_it or shape == self._only or shape in self._queues else None
        if key not in self._queues:
            self._queues[key] = self._compile(key)
        return self._queues[key]

    def _compile(self, shape: Shape | None) -> ov.AsyncInferQueue:
        cores = len(os.sched_getaffinity(0))
        streams = min(cores, MOST_STREAMS)
        model = self._model.clone()
        if shape:
            model.reshape(list(shape))
        options = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": cores,
            # The other stages need the same cores.
            "ENABLE_CPU_PINNING": False,
            # For the few steps that are not INT8: bf16 would round boxes, and only on some CPUs.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        queue = ov.AsyncInferQueue(_CORE.compile_model(model, "CPU", options), streams)
        queue.set_callback(_keep)
        return queue


def _keep(request: ov.InferRequest, place: tuple[dict[int, np.ndarray], int]) -> None:
    outputs, number = place
    outputs[number] = request.get_output_tensor().data.copy()
