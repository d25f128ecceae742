"""Write a trained network as ONNX, and quantise it to INT8 in the one form that both back ends take."""

import logging
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static
from torch import Tensor, nn

from skysift_engines.choice import open_backend
from skysift_engines.networks import INPUT, SCOUT, VALUES, VEHICLES, VERIFIER, Layout, verifier_beside
from skysift_tools.train.augment import GREY_FROM_BGR
from skysift_tools.train.kinds import CROPS, Kind
from skysift_tools.train.loop import Network
from skysift_tools.train.mining import crops_to_mine, mine
from skysift_tools.train.network import PIXEL_SPREAD, Scout, Verifier, boxes
from skysift_tools.train.photos import Corpus
from skysift_tools.train.thermal import THERMAL_SCALE

# The newest that TensorRT 8.6 reads.
OPSET = 17
# Rarer values than this are clipped, which leaves finer steps for the rest.
CALIBRATION_PERCENTILE = 99.999
CALIBRATION_CROPS = 200


def _for_any_palette(network: Network) -> Network:
    """A network that has only seen grey, made to read any palette by its brightness."""
    network = deepcopy(network)
    kernel = network.get_parameter("lower.0.0.weight").data
    kernel.copy_(kernel.sum(1, keepdim=True) * torch.tensor(GREY_FROM_BGR)[:, None, None])
    return network


class _Deployed(nn.Module):
    """The scout from raw pixels to scores and boxes, as `skysift_engines.networks` describes it."""

    def __init__(self, scout: Scout) -> None:
        super().__init__()
        self.scout = _for_any_palette(scout) if scout.kind == "thermal" else scout

    def forward(self, pixels: Tensor) -> Tensor:
        raw = self.scout(pixels)
        parts = [raw[:, :1].sigmoid(), boxes(raw) * THERMAL_SCALE if self.scout.kind == "thermal" else boxes(raw)]
        return torch.cat([*parts, raw[:, VALUES:].softmax(1)] if self.scout.kind == "vehicles" else parts, 1)


class _Describing(nn.Module):
    """The verifier, with its features after each verdict."""

    def __init__(self, verifier: Verifier) -> None:
        super().__init__()
        self.verifier = verifier

    def forward(self, patches: Tensor) -> Tensor:
        features = self.verifier.features(patches)
        return torch.cat([self.verifier.verdict(features), features], 1).flatten(1)


class _Calibration(CalibrationDataReader):
    def __init__(self, crops: Iterable[np.ndarray]) -> None:
        self._feeds = ({INPUT: crop} for crop in crops)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def ship_scout(scout: Scout, corpus: Corpus, path: Path) -> None:
    crops = CROPS[scout.kind](corpus, np.random.default_rng(0))
    layout = VEHICLES if scout.kind == "vehicles" else SCOUT
    _ship(_Deployed(scout), layout, path, (crops.draw().pixels[None] for _ in range(CALIBRATION_CROPS)))


def ship_verifier(verifier: Verifier, corpus: Corpus, scout: Path, kind: Kind) -> None:
    rng = np.random.default_rng(0)
    proposer, crops = open_backend("openvino", scout, SCOUT), crops_to_mine(kind, corpus, rng)
    mined = mine(proposer, crops, CALIBRATION_CROPS // 2, rng)
    patches = np.concatenate([mined.people, mined.false_alarms])
    network = _Describing(_for_any_palette(verifier) if kind == "thermal" else verifier)
    _ship(network, VERIFIER, verifier_beside(scout), patches[:, None])


def _ship(network: nn.Module, layout: Layout, path: Path, calibration: Iterable[np.ndarray]) -> None:
    """Write the INT8 model at `path`, calibrated on training crops, and the float one beside it."""
    unquantised = path.with_stem(f"{path.stem}-float")
    export(network, layout, unquantised)
    # The quantiser chatters, and advises a pre-processing step that the export has already done.
    logging.disable(logging.WARNING)
    with redirect_stdout(None), ExitStack() as undo:
        undo.callback(logging.disable, logging.NOTSET)
        quantise(unquantised, path, calibration)


def export(network: nn.Module, layout: Layout, path: Path) -> None:
    taken, given = layout.shapes
    with warnings.catch_warnings():
        # The newer exporter writes the trainer's file paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            (torch.zeros(layout.inputs[0], dtype=torch.uint8),),
            path,
            input_names=[INPUT],
            output_names=[layout.output],
            dynamic_axes={INPUT: {axis: f"in{axis}" for axis, side in enumerate(taken) if side < 0}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load(path)
    sides = [f"out{axis}" if side < 0 else side for axis, side in enumerate(given)]
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info(layout.output, onnx.TensorProto.FLOAT, sides))
    onnx.save(model, path)


def quantise(source: Path, target: Path, crops: Iterable[np.ndarray]) -> None:
    """Symmetric Q/DQ pairs with zero point 0 on the inputs of each layer, as TensorRT demands."""
    layers = ["Conv", "Add", "Resize"]
    first = next(node for node in onnx.load(source).graph.node if node.op_type == "Conv")
    exact = [{"scale": np.array(1 / PIXEL_SPREAD, np.float32), "zero_point": np.array(0, np.int8)}]
    quantize_static(
        source,
        target,
        _Calibration(crops),
        op_types_to_quantize=layers,
        per_channel=True,
        # Weights of 7 bits. A CPU with no VNNI adds products in pairs in 16 bits, which 8 would overflow.
        reduce_range=True,
        activation_type=QuantType.QInt8,
        weight_type=QuantType.QInt8,
        calibrate_method=CalibrationMethod.Percentile,
        extra_options={
            "ActivationSymmetric": True,
            "CalibPercentile": CALIBRATION_PERCENTILE,
            "OpTypesToExcludeOutputQuantization": layers,
            "QuantizeBias": False,
            # Older TensorRT takes only float weights, each behind a pair of its own.
            "AddQDQPairToWeight": True,
            "TensorQuantOverrides": {first.input[0]: exact},
        },
    )
