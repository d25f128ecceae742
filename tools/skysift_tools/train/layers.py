"""An exported network's convolutions: read them, and put them back into a network to train."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from skysift.errors import InputError


class Layer(NamedTuple):
    """A convolution, with its batch norm folded in."""

    kernel: Tensor
    bias: Tensor
    strided: bool


def read_layers(path: Path) -> list[Layer]:
    """In the order that they run. The INT8 file too holds them as floats, behind its Q/DQ pairs."""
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
            strided = any(each.name == "strides" and each.ints != [1, 1] for each in node.attribute)
            layers.append(Layer(torch.tensor(values[node.input[1]]), torch.tensor(values[node.input[2]]), strided))
    return layers


def fits(layers: list[Layer], network: nn.Module) -> bool:
    return Counter(layer.kernel.shape for layer in layers) == Counter(c.weight.shape for c in _convolutions(network))


@torch.no_grad()
def load_layers(network: nn.Module, layers: list[Layer], sample: Tensor) -> None:
    """Unfold each batch norm, on pixels like those to come, and leave the output as it was."""
    *convolutions, last = _convolutions(network)
    # The last may have more outputs than the file's, as when a scout for people starts one for vehicles.
    for mine, theirs in zip(last.parameters(), layers[-1][:2], strict=True):
        mine[: len(theirs)] = theirs[: len(mine)]
    # A file may list a skip's convolution before its branch's, but those of one shape are in order.
    by_shape = defaultdict(list)
    for layer in layers[:-1]:
        by_shape[layer.kernel.shape].append(layer)
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    biases = {}
    for convolution, norm in zip(convolutions, norms, strict=True):
        kernel, biases[norm], _ = by_shape[convolution.weight.shape].pop(0)
        convolution.weight.copy_(kernel)

    def undo_normalising(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        state = {"running_mean": mean, "running_var": variance}
        norm.load_state_dict(
            state | {"weight": (variance + norm.eps).sqrt(), "bias": biases[norm] + mean}, strict=False
        )

    hooks = [norm.register_forward_pre_hook(undo_normalising) for norm in norms]
    network.eval()(sample)
    for hook in hooks:
        hook.remove()
    network.train()


def _convolutions(network: nn.Module) -> list[nn.Conv2d]:
    return [module for module in network.modules() if isinstance(module, nn.Conv2d)]
