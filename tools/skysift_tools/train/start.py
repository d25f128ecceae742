"""The weights that training starts from: an exported scout's, ImageNet's, or random ones."""

from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from skysift.errors import InputError
from skysift.infer.detector import model_file
from skysift_tools.train.network import Scout

IMAGENET_WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# That network's layers down to stride 8, in the order of `Scout.lower`: (convolution, batch norm).
IMAGENET_LAYERS = [("conv_stem", "bn1")] + [
    (f"blocks.{n}.conv", f"blocks.{n}.bn1") for n in ("0.0", "0.1", "1.0", "1.1")
]
UNTRAINED = ("imagenet", "random")


def starting_scout(start: str, crops: Callable[[], Tensor]) -> Scout:
    """`start` is one of UNTRAINED, or a model as `--model` names it. `crops` gives a batch like those to come."""
    scout = Scout()
    if start == "imagenet":
        _load_imagenet(scout)
    elif start != "random":
        _load_exported(scout, model_file(start, "--from"), crops)
    return scout


def _load_imagenet(scout: Scout) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
    weights["conv_stem.weight"] = weights["conv_stem.weight"].flip(1)  # RGB to BGR
    scout.lower.load_state_dict(
        {
            f"{layer}.{part}{key.removeprefix(name)}": value
            for layer, names in enumerate(IMAGENET_LAYERS)
            for part, name in enumerate(names)
            for key, value in weights.items()
            if key.startswith(name + ".")
        }
    )


@torch.no_grad()
def _load_exported(scout: Scout, path: Path, crops: Callable[[], Tensor]) -> None:
    """The export folded each batch norm into its convolution. Undo that, and leave the output as it was."""
    layers = _read_convolutions(path)
    convolutions = [module for module in scout.modules() if isinstance(module, nn.Conv2d)]
    if [kernel.shape for kernel, _ in layers] != [convolution.weight.shape for convolution in convolutions]:
        raise InputError(f"{path} is not a scout from `skysift model train`")
    norms = [module for module in scout.modules() if isinstance(module, nn.BatchNorm2d)]
    scout.cells.load_state_dict(dict(zip(("weight", "bias"), layers[-1], strict=True)))

    biases = {}
    for convolution, norm, (kernel, bias) in zip(convolutions, norms, layers, strict=False):
        convolution.weight.copy_(kernel)
        biases[norm] = bias

    def undo_normalising(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        state = {"running_mean": mean, "running_var": variance}
        norm.load_state_dict(
            state | {"weight": (variance + norm.eps).sqrt(), "bias": biases[norm] + mean}, strict=False
        )

    hooks = [norm.register_forward_pre_hook(undo_normalising) for norm in norms]
    scout.eval()(crops())
    for hook in hooks:
        hook.remove()
    scout.train()


def _read_convolutions(path: Path) -> list[list[Tensor]]:
    """Each one's kernel and bias. The INT8 file too holds them as floats, behind its Q/DQ pairs."""
    try:
        graph = onnx.load(path, "protobuf", load_external_data=False).graph
    except (DecodeError, OSError) as error:
        raise InputError.about(path, error) from error
    values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer if each.raw_data}
    layers = []
    for node in graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear", "Identity") and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
        elif node.op_type == "Conv" and len(node.input) == 3 and set(node.input[1:]) <= values.keys():
            layers.append([torch.tensor(values[name]) for name in node.input[1:]])
    return layers
