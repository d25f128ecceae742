"""`skysift model eval`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

from skysift.config import LIKELY_SCORE, Settings
from skysift.errors import InputError
from skysift_tools.cli.model.options import Folders, Person, extra
from skysift_tools.cli.options import Backend, MinScore, Model, check_score, make_folder
from skysift_tools.cli.terminal import log, progress


def evaluate(
    labelled: Folders,
    out: Annotated[Path, Option(help="The folder for the figures, the curve and the mistakes.")] = Path("skysift-eval"),
    held_out: Annotated[
        bool, Option("--held-out", help="Score only the pictures that `model train` leaves out.")
    ] = False,
    vehicles: Annotated[bool, Option("--vehicles", help="Score the finding of vehicles, and their types.")] = False,
    person: Person = None,
    terrain: Annotated[Path | None, Option(help="Photos with nobody in them, to count false alarms on.")] = None,
    min_score: MinScore = LIKELY_SCORE,
    model: Model = Settings.model,
    backend: Backend = Settings.backend,
) -> None:
    """Score a model on labelled pictures, and show its worst mistakes."""
    with extra("eval"):
        from skysift.infer.detector import Detector
        from skysift_engines.networks import VEHICLE_TYPES
        from skysift_tools.evaluate.charts import draw_curve, draw_mistakes
        from skysift_tools.evaluate.figures import figures
        from skysift_tools.evaluate.judge import LEAST_SCORE, judge
        from skysift_tools.labels.folder import read_labelled, read_terrain
        from skysift_tools.labels.split import split

    check_score(min_score)
    folders = {folder: read_labelled(folder, person or (), vehicles) for folder in labelled}
    folders |= {terrain: read_terrain(terrain)} if terrain else {}
    pictures = [each for folder, whole in folders.items() for each in (split(folder, whole)[1] if held_out else whole)]
    if not pictures:
        raise InputError("--held-out: the pictures are all of one group, so training leaves none out")
    make_folder(out)
    verdicts = []
    detector = Detector(model, backend, min(LEAST_SCORE, min_score), VEHICLE_TYPES if vehicles else ["person"])
    with closing(detector), progress("pictures") as advance:
        log.info("searching with %s", detector.backend_name)
        for picture in pictures:
            verdicts.append(judge(picture, detector))
            advance(len(verdicts), len(pictures), "")
    result = figures(verdicts, min_score, vehicles)
    (out / "figures.json").write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    print(result.text())
    draw_curve(verdicts, result, out / "curve.png")
    draw_mistakes(verdicts, min_score, out / "mistakes.png")
    log.info("wrote figures.json, curve.png and mistakes.png in %s", out)
