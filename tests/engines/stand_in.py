"""A GPU's stand-in, behind the calls of pycuda and of TensorRT's runtime. The builder is the real one.

Like a GPU, it does nothing until its stream is waited for, and then works in order on whatever the buffers hold.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np
import tensorrt_rtx
from tests.engines.models import MODELS
from tests.engines.signatures import like

from skysift_engines.networks import INPUT, SHIPPED
from skysift_engines.openvino_backend import OpenVINOBackend

try:
    import pycuda.driver as real_cuda
except ImportError:
    real_cuda = None

STREAM_HANDLE = 0x5EED


class CudaError(Exception):
    pass


class Gpu:
    def __init__(self):
        self.name = "Stand-in"
        self.model = SHIPPED["person"]  # what its engines compute
        self.failing = set()  # the names of calls that fail
        self.contexts = 0
        self.memory = {}  # by address
        self.pinned = []
        self.queue = []

    def works(self, call):
        assert self.contexts or call == "init", f"{call} with no current context"
        return call not in self.failing

    def cuda_call(self, call):
        if not self.works(call):
            raise CudaError(f"{call} failed")

    def pinned_bytes(self, array):
        assert array.flags.c_contiguous
        assert any(np.shares_memory(array, buffer) for buffer in self.pinned), "an async copy needs pinned memory"
        return array.reshape(-1).view(np.uint8)


def cuda_module(gpu):
    real = like(real_cuda)

    @real
    def init():
        gpu.cuda_call("init")

    @real
    class Context:
        def push(self):
            gpu.contexts += 1

        @staticmethod
        def pop():
            gpu.contexts -= 1

    @real
    class Device:
        def __init__(self, number):
            assert number == 0

        def name(self):
            return gpu.name

        def compute_capability(self):
            return 8, 7

        def retain_primary_context(self):
            return Context()

    @real
    class Stream:
        handle = STREAM_HANDLE

        def __init__(self):
            gpu.cuda_call("Stream")

        def synchronize(self):
            gpu.cuda_call("synchronize")
            while gpu.queue:
                gpu.queue.pop(0)()

    @real
    class DeviceAllocation:
        def __int__(self):
            return id(self)

        def free(self):
            gpu.cuda_call("free")
            del gpu.memory[int(self)]

    @real
    def mem_alloc(size):
        gpu.cuda_call("mem_alloc")
        allocation = DeviceAllocation()
        gpu.memory[int(allocation)] = np.full(size, 0xFF, np.uint8)
        return allocation

    @real
    def pagelocked_empty(shape, dtype):
        gpu.cuda_call("pagelocked_empty")
        gpu.pinned.append(np.full(shape, 77, dtype))
        return gpu.pinned[-1]

    @real
    def memcpy_htod_async(dest, src, stream):
        assert isinstance(stream, Stream)
        data = gpu.pinned_bytes(src)
        gpu.queue.append(lambda: np.copyto(gpu.memory[int(dest)][: data.size], data))

    @real
    def memcpy_dtoh_async(dest, src, stream):
        assert isinstance(stream, Stream)
        data = gpu.pinned_bytes(dest)
        gpu.queue.append(lambda: np.copyto(data, gpu.memory[int(src)][: data.size]))

    parts = [init, Device, Stream, mem_alloc, pagelocked_empty, memcpy_htod_async, memcpy_dtoh_async]
    return SimpleNamespace(Error=CudaError, **{part.__name__: part for part in parts})


def tensorrt_module(gpu):
    real = like(tensorrt_rtx)
    network, bound = cache(lambda model: OpenVINOBackend(model, MODELS[model])), {}

    @real
    class IExecutionContext:
        def set_tensor_address(self, name, memory):
            bound[name] = memory
            return gpu.works("set_tensor_address") and name in (INPUT, MODELS[gpu.model].output)

        def set_input_shape(self, name, shape):
            self._shape = shape
            least, _, most = MODELS[gpu.model].inputs
            return name == INPUT and all(a <= n <= b for a, n, b in zip(least, shape, most, strict=True))

        def get_tensor_shape(self, name):
            assert name == MODELS[gpu.model].output
            return tensorrt_rtx.Dims(network(gpu.model).run([np.zeros(self._shape, np.uint8)])[0].shape)

        def execute_async_v3(self, stream_handle):
            assert stream_handle == STREAM_HANDLE
            shape = self._shape

            def execute():
                (cells,) = network(gpu.model).run([gpu.memory[bound[INPUT]][: np.prod(shape)].reshape(shape)])
                gpu.memory[bound[MODELS[gpu.model].output]][: cells.nbytes] = cells.reshape(-1).view(np.uint8)

            gpu.queue.append(execute)
            return gpu.works("execute_async_v3")

    @real
    class ICudaEngine:
        def create_execution_context(self):
            return IExecutionContext() if gpu.works("create_execution_context") else None

    @real
    class Runtime:
        def __init__(self, logger):
            assert gpu.works("Runtime")

        def deserialize_cuda_engine(self, serialized_engine):
            whole = len(serialized_engine) > 100_000
            return ICudaEngine() if whole and gpu.works("deserialize_cuda_engine") else None

    return SimpleNamespace(**vars(tensorrt_rtx) | {"Runtime": Runtime})
