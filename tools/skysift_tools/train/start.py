"""The weights that training starts from: an exported network's, ImageNet's, or random ones."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from skysift.errors import InputError
from skysift.infer.detector import model_files
from skysift_tools.train.network import Scout, Verifier

UNTRAINED = ("imagenet", "random")

_BLOCKS = ["layer1.0", "layer1.1", "layer2.0", "layer2.1", "layer3.0"]
# For each network: the ImageNet model, and its convolutions and batch norms in the order of our first ones.
IMAGENET = {
    Scout: (
        "timm/mobilenetv4_conv_small.e2400_r224_in1k",
        ["conv_stem", "bn1"] + [f"blocks.{n}.{part}" for n in ("0.0", "0.1", "1.0", "1.1") for part in ("conv", "bn1")],
    ),
    Verifier: (
        "timm/resnet18.a1_in1k",
        ["conv1", "bn1"]
        + [f"{b}.{part}" for b in _BLOCKS for part in ("conv1", "bn1", "conv2", "bn2", "downsample.0", "downsample.1")],
    ),
}


def load_start(network: Scout | Verifier, start: str, sample: Callable[[], Tensor]) -> None:
    """`start` is one of UNTRAINED, or a model as `--model` names it. `sample` gives pixels like those to come."""
    if start == "imagenet":
        _load_imagenet(network)
    elif start != "random":
        path = model_files(start, "--from")[isinstance(network, Verifier)]
        assert path
        _load_exported(network, path, sample)


def has_verifier(start: str) -> bool:
    return start in UNTRAINED or model_files(start, "--from")[1] is not None


def is_thermal(start: str) -> bool:
    """A thermal scout's first convolution has no stride."""
    if start in UNTRAINED:
        return False
    convolutions = [node for node in _read_graph(model_files(start, "--from")[0]).node if node.op_type == "Conv"]
    return any(each.name == "strides" and each.ints == [1, 1] for node in convolutions[:1] for each in node.attribute)


def _load_imagenet(network: Scout | Verifier) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    repository, names = IMAGENET[type(network)]
    try:
        weights = load_file(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise InputError(f"--from imagenet: {repository} cannot be fetched from huggingface.co") from error
    weights[f"{names[0]}.weight"] = weights[f"{names[0]}.weight"].flip(1)  # RGB to BGR
    layers = [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    for layer, name in zip(layers, (name for name in names if f"{name}.weight" in weights), strict=False):
        layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})


@torch.no_grad()
def _load_exported(network: nn.Module, path: Path, sample: Callable[[], Tensor]) -> None:
    """The export folded each batch norm into its convolution. Undo that, and leave the output as it was."""
    convolutions = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
    # A file may list a skip's convolution before its branch's, but those of one shape are in order.
    by_shape = defaultdict(list)
    for kernel, bias in _read_convolutions(path):
        by_shape[kernel.shape].append((kernel, bias))
    shapes = [convolution.weight.shape for convolution in convolutions]
    if {shape: len(found) for shape, found in by_shape.items()} != Counter(shapes):
        raise InputError(f"{path} is not a {type(network).__name__.lower()} from `skysift model train`")
    layers = [by_shape[shape].pop(0) for shape in shapes]
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    convolutions[-1].load_state_dict(dict(zip(("weight", "bias"), layers[-1], strict=True)))

    biases = {}
    for convolution, norm, (kernel, bias) in zip(convolutions, norms, layers, strict=False):
        convolution.weight.copy_(kernel)
        biases[norm] = bias

    def undo_normalising(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        state = {"running_mean": mean, "running_var": variance}
        norm.load_state_dict(
            state | {"weight": (variance + norm.eps).sqrt(), "bias": biases[norm] + mean}, strict=False
        )

    hooks = [norm.register_forward_pre_hook(undo_normalising) for norm in norms]
    network.eval()(sample())
    for hook in hooks:
        hook.remove()
    network.train()


def _read_convolutions(path: Path) -> list[list[Tensor]]:
    """Each one's kernel and bias. The INT8 file too holds them as floats, behind its Q/DQ pairs."""
    graph = _read_graph(path)
    values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer if each.raw_data}
    layers = []
    for node in graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear", "Identity") and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
        elif node.op_type == "Conv" and len(node.input) == 3 and set(node.input[1:]) <= values.keys():
            layers.append([torch.tensor(values[name]) for name in node.input[1:]])
    return layers


def _read_graph(path: Path) -> onnx.GraphProto:
    try:
        return onnx.load(path, "protobuf", load_external_data=False).graph
    except (DecodeError, OSError) as error:
        raise InputError.about(path, error) from error
