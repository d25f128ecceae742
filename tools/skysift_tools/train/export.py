"""Write a trained scout as ONNX, and quantise it to INT8 in the one form that both back ends take."""

import logging
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static
from torch import Tensor, nn

from skysift_engines.scout import CELL_VALUES, INPUT, OUTPUT
from skysift_tools.train.crops import Crops
from skysift_tools.train.fit import trained_scout
from skysift_tools.train.network import PIXEL_SPREAD, Scout, boxes
from skysift_tools.train.photos import Corpus

# The newest that TensorRT 8.6 reads.
OPSET = 17
# Rarer values than this are clipped, which leaves finer steps for the rest.
CALIBRATION_PERCENTILE = 99.999
CALIBRATION_CROPS = 200


class _Deployed(nn.Module):
    """The scout from raw pixels to scores and boxes, as `skysift_engines.scout` describes it."""

    def __init__(self, scout: Scout) -> None:
        super().__init__()
        self.scout = scout

    def forward(self, pixels: Tensor) -> Tensor:
        raw = self.scout(pixels)
        return torch.cat([raw[:, :1].sigmoid(), boxes(raw)], 1)


class _Calibration(CalibrationDataReader):
    def __init__(self, crops: Iterable[np.ndarray]) -> None:
        self._feeds = ({INPUT: crop[None]} for crop in crops)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def ship(checkpoint: Path, corpus: Corpus, folder: Path) -> Path:
    """Write the float model and the INT8 one, which is calibrated on training crops. Returns the INT8 one."""
    unquantised, quantised = folder / "scout-float.onnx", folder / "scout.onnx"
    export(trained_scout(checkpoint), unquantised)
    crops = Crops(corpus, np.random.default_rng(0))
    # The quantiser chatters, and advises a pre-processing step that the export has already done.
    logging.disable(logging.WARNING)
    with redirect_stdout(None), ExitStack() as undo:
        undo.callback(logging.disable, logging.NOTSET)
        quantise(unquantised, quantised, (crops.draw().pixels for _ in range(CALIBRATION_CROPS)))
    return quantised


def export(scout: Scout, path: Path) -> None:
    with warnings.catch_warnings():
        # The newer exporter writes the trainer's file paths into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            _Deployed(scout).eval(),
            (torch.zeros(1, 64, 64, 3, dtype=torch.uint8),),
            path,
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: {1: "height", 2: "width"}, OUTPUT: {2: "rows", 3: "columns"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load(path)
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info(OUTPUT, onnx.TensorProto.FLOAT, [1, CELL_VALUES, "rows", "columns"])
    )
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
