"""Choose a back end for this machine, and load only its library."""

import logging
from pathlib import Path

from skysift_engines.backend import Backend
from skysift_engines.errors import BackendError
from skysift_engines.networks import Layout

log = logging.getLogger(__name__)

# A desktop's driver, and a Jetson's under JetPack 6 and before.
NVIDIA_DEVICES = [Path("/dev/nvidiactl"), Path("/dev/nvgpu"), Path("/dev/nvhost-gpu")]


def open_backend(choice: str, model: Path, layout: Layout) -> Backend:
    """`choice` is "tensorrt", "openvino" or "auto"."""
    if choice == "tensorrt" or (choice == "auto" and any(device.exists() for device in NVIDIA_DEVICES)):
        from skysift_engines.tensorrt_backend import TensorRTBackend

        try:
            return TensorRTBackend(model, layout)
        except BackendError as error:
            if choice == "tensorrt":
                raise
            log.warning("searching on the CPU although there is an NVIDIA GPU: %s", error)
    from skysift_engines.openvino_backend import OpenVINOBackend

    return OpenVINOBackend(model, layout)
