"""The weights that training starts from: an exported model's, a teacher's, ImageNet's, or random ones."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from torch import Tensor, nn

from skysift.errors import InputError
from skysift.infer.detector import model_files
from skysift_engines.networks import SHIPPED_VEHICLES, VALUES
from skysift_tools.train.kinds import Kind
from skysift_tools.train.layers import Layer, fits, load_layers, read_layers
from skysift_tools.train.loop import trained
from skysift_tools.train.network import WIDTHS, Scout, Teacher, Verifier
from skysift_tools.train.prune import pruned

UNTRAINED = ("imagenet", "random")
# In a scout with no residual block.
LEAST_LAYERS = 10


def _resnet(blocks: int) -> tuple[str, list[str]]:
    parts = ("conv1", "bn1", "conv2", "bn2", "downsample.0", "downsample.1")
    names = [f"layer{block // 2 + 1}.{block % 2}.{part}" for block in range(blocks) for part in parts]
    return "timm/resnet18.a1_in1k", ["conv1", "bn1", *names]


# For each network: the ImageNet model, and its convolutions and batch norms in the order of our first ones.
IMAGENET = {
    Scout: (
        "timm/mobilenetv4_conv_small.e2400_r224_in1k",
        ["conv_stem", "bn1"] + [f"blocks.{n}.{part}" for n in ("0.0", "0.1", "1.0", "1.1") for part in ("conv", "bn1")],
    ),
    Verifier: _resnet(5),
    Teacher: _resnet(6),
}


@dataclass(frozen=True)
class Start:
    name: str
    # Of the scout, if it is a trained one.
    layers: list[Layer] = field(default_factory=list)
    kind: Kind | None = None
    verifier: Path | None = None
    teacher: Path | None = None
    was_pruned: bool = False

    @classmethod
    def named(cls, name: str, teacher: Path | None = None) -> "Start":
        """`name` is one of UNTRAINED, "vehicles", or a model as `--model` names it."""
        if teacher and not teacher.is_file():
            raise InputError(f"--teacher {teacher}: no such file")
        if name in UNTRAINED:
            return cls(name, teacher=teacher)
        scout, verifier = (SHIPPED_VEHICLES, None) if name == "vehicles" else model_files(name, "--from")
        if len(layers := read_layers(scout)) >= LEAST_LAYERS:
            kind: Kind = "vehicles" if len(layers[-1].bias) > VALUES else "person" if layers[0].strided else "thermal"
            start = cls(name, layers, kind, verifier, teacher)
            if verifier and not fits(read_layers(verifier), Verifier()):
                raise InputError(f"{verifier} is not a verifier from `skysift model train`")
            if fits(layers, start.scout(kind)):
                return start
        raise InputError(f"{scout} is not a scout from `skysift model train`")

    def pruned(self, criterion: str, share: float) -> "Start":
        return replace(self, layers=pruned(self.layers, criterion, share), was_pruned=True)

    def scout(self, kind: Kind) -> Scout:
        """One of the right shape, with no weights yet."""
        return Scout(kind, [len(layer.bias) for layer in self.layers[:-1]] or WIDTHS)

    @property
    def filters(self) -> int:
        return sum(len(layer.bias) for layer in self.layers[:-1])

    @property
    def has_verifier(self) -> bool:
        return self.name in UNTRAINED or self.verifier is not None

    def is_ready(self, network: Scout | Teacher) -> bool:
        """Whether these weights already do that network's job, and need only tuning."""
        return isinstance(network, Scout) and network.kind == self.kind and not self.was_pruned

    def load(self, network: Scout | Teacher | Verifier, sample: Callable[[], Tensor]) -> None:
        """`sample` gives pixels like those to come."""
        if isinstance(network, Teacher) and self.teacher:
            trained(network, self.teacher).train()
        elif isinstance(network, Verifier) and self.verifier:
            load_layers(network, read_layers(self.verifier), sample())
        elif isinstance(network, Scout) and self.layers:
            load_layers(network, self.layers, sample())
        elif self.name != "random":
            _load_imagenet(network)


def _load_imagenet(network: Scout | Teacher | Verifier) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    repository, names = IMAGENET[type(network)]
    try:
        weights = load_file(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise InputError(f"ImageNet's weights, {repository}, cannot be fetched from huggingface.co") from error
    weights[f"{names[0]}.weight"] = weights[f"{names[0]}.weight"].flip(1)  # RGB to BGR
    layers = [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    for layer, name in zip(layers, (name for name in names if f"{name}.weight" in weights), strict=False):
        layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})
