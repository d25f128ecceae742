"""Run a network: OpenVINO on the CPU, TensorRT on NVIDIA GPUs."""
