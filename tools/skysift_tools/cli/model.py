"""`skysift model`: make the detector."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skysift.errors import InputError
from skysift_tools.cli.terminal import log, progress


def train(
    labelled: Annotated[list[Path], Argument(help="Folders that each hold images/ and a COCO labels.json.")],
    out: Annotated[Path, Option(help="The folder for the checkpoint and the ONNX files.")],
    terrain: Annotated[Path | None, Option(help="Photos with nobody in them, to render people on.")] = None,
    cutouts: Annotated[Path | None, Option(help="Standing people with an alpha channel, to paste.")] = None,
    steps: Annotated[int, Option(min=1, help="Batches to train on.")] = 30_000,
    seed: Annotated[int, Option(min=0)] = 0,
    imagenet: Annotated[bool, Option(help="Start from ImageNet layers, which come from huggingface.co.")] = True,
) -> None:
    """Train a scout, export it and quantise it. Run it again to resume."""
    try:
        from skysift_tools.train.crops import read_corpus
        from skysift_tools.train.export import ship
        from skysift_tools.train.fit import fit
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}: install skysift with its `train` extra") from error

    corpus = read_corpus(labelled, terrain, cutouts)
    out.mkdir(parents=True, exist_ok=True)
    checkpoint = out / "checkpoint.pt"
    with progress("steps") as advance:
        for step, loss in fit(corpus, checkpoint, steps, seed, imagenet):
            advance(step, steps, f"loss {loss:.2f}")
    log.info("quantising")
    print(ship(checkpoint, corpus, out))
