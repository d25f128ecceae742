"""`skysift model`: make the detector, and measure it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from skysift.config import LIKELY_SCORE, Settings
from skysift.errors import InputError
from skysift_tools.cli.options import Backend, MinScore, Model, check_score
from skysift_tools.cli.terminal import log, progress

Folders = Annotated[list[Path], Argument(help="Folders of pictures with COCO, YOLO, VOC or KITTI labels.")]
Person = Annotated[
    list[str] | None, Option(metavar="CLASS", help="Another class that means a person. May be repeated.")
]


def train(
    labelled: Folders,
    out: Annotated[Path, Option(help="The folder for the checkpoint and the ONNX files.")],
    start: Annotated[
        str,
        Option(
            "--from",
            metavar="person|FILE.onnx|imagenet|random",
            help="The scout to fine-tune, or the weights of a new one. ImageNet's come from huggingface.co.",
        ),
    ] = Settings.model,
    person: Person = None,
    terrain: Annotated[Path | None, Option(help="Photos with nobody in them, to render people on.")] = None,
    cutouts: Annotated[Path | None, Option(help="Standing people with an alpha channel, to paste.")] = None,
    steps: Annotated[int, Option(min=1, help="Batches to train on. A new scout needs about 30000.")] = 2000,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train a scout, export it and quantise it. Run it again to resume."""
    with _extra("train"):
        from skysift_tools.train.export import ship
        from skysift_tools.train.fit import fit
        from skysift_tools.train.photos import read_corpus

    _make_folder(out)
    corpus = read_corpus(labelled, terrain, cutouts, person or ())
    checkpoint = out / "checkpoint.pt"
    with progress("steps") as advance:
        for step, loss in fit(corpus, checkpoint, steps, seed, start):
            advance(step, steps, f"loss {loss:.2f}")
    log.info("quantising")
    print(ship(checkpoint, corpus, out))


def evaluate(
    labelled: Folders,
    out: Annotated[Path, Option(help="The folder for the figures, the curve and the mistakes.")] = Path("skysift-eval"),
    held_out: Annotated[
        bool, Option("--held-out", help="Score only the pictures that `model train` leaves out.")
    ] = False,
    person: Person = None,
    terrain: Annotated[Path | None, Option(help="Photos with nobody in them, to count false alarms on.")] = None,
    min_score: MinScore = LIKELY_SCORE,
    model: Model = Settings.model,
    backend: Backend = Settings.backend,
) -> None:
    """Score a model on labelled pictures, and show its worst mistakes."""
    with _extra("eval"):
        from skysift.infer.detector import Detector
        from skysift_tools.evaluate.charts import draw_curve, draw_mistakes
        from skysift_tools.evaluate.figures import figures
        from skysift_tools.evaluate.judge import LEAST_SCORE, judge
        from skysift_tools.labels.folder import read_labelled, read_terrain
        from skysift_tools.labels.split import split

    check_score(min_score)
    folders = {folder: read_labelled(folder, person or ()) for folder in labelled}
    folders |= {terrain: read_terrain(terrain)} if terrain else {}
    pictures = [each for folder, whole in folders.items() for each in (split(folder, whole)[1] if held_out else whole)]
    if not pictures:
        raise InputError("--held-out: the pictures are all of one group, so training leaves none out")
    _make_folder(out)
    verdicts = []
    with closing(Detector(model, backend, min(LEAST_SCORE, min_score))) as detector, progress("pictures") as advance:
        log.info("searching with %s", detector.backend_name)
        for picture in pictures:
            verdicts.append(judge(picture, detector))
            advance(len(verdicts), len(pictures), "")
    result = figures(verdicts, min_score)
    (out / "figures.json").write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    print(result.text())
    draw_curve(verdicts, result, out / "curve.png")
    draw_mistakes(verdicts, min_score, out / "mistakes.png")
    log.info("wrote figures.json, curve.png and mistakes.png in %s", out)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install skysift with its `{name}` extra") from error


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError.about(f"--out {out}", error) from error
