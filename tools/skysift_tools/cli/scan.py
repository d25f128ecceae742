"""`skysift scan`: search photos."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from skysift.config import LIKELY_SCORE, Settings, named_classes
from skysift.errors import InputError, printable
from skysift_tools.cli.options import Backend, Classes, MinScore, Model, check_output, check_score
from skysift_tools.cli.terminal import log, progress


def scan(
    paths: Annotated[list[Path], Argument(help="Photos, and folders of them.")],
    json: Annotated[
        Path | None, Option(metavar="FILE", help="Write the detections as a JSON list. - is standard output.")
    ] = None,
    min_score: MinScore = LIKELY_SCORE,
    model: Model = Settings.model,
    classes: Classes = "person",
    backend: Backend = Settings.backend,
) -> None:
    """Find the people in photos."""
    from skysift.capture.images import read_image
    from skysift.infer.detector import Detector
    from skysift.tile.plan import plan_tiles

    check_score(min_score)
    photos = _photos(paths)
    if json:
        check_output("--json", json, [*photos, Path(model)])
    results: list[dict[str, Any]] = []
    searched = 0
    detector = Detector(model, backend, min_score, named_classes(classes))
    with closing(detector), progress("photos") as advance:
        log.info("searching with %s", detector.backend_name)
        try:
            for done, photo in enumerate(photos, 1):
                try:
                    pixels = read_image(photo)
                except InputError as error:
                    log.warning("%s", error)
                    continue
                name = printable(str(photo))
                for found in detector.step(pixels, plan_tiles((pixels.shape[1], pixels.shape[0]))):
                    results.append({"file_name": name} | msgspec.to_builtins(found))
                    if not json:
                        print(f"{name}: {found.category} {found.score:.2f} at {list(found.bbox)}")
                searched += 1
                advance(done, len(photos), f"{len(results)} detections")
        finally:
            # After Ctrl-C too: what was found is kept.
            if json and searched:
                text = msgspec.json.encode(results) + b"\n"
                (sys.stdout.buffer.write if str(json) == "-" else json.write_bytes)(text)
    if searched < len(photos):
        raise InputError(f"{len(photos) - searched} of {len(photos)} photos could not be read, and were not searched")
    log.info("done: %d photos, %d detections", searched, len(results))


def _photos(paths: list[Path]) -> list[Path]:
    """Every photo under `paths`, once."""
    from skysift.capture.images import is_image, walk

    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
        if not (path.is_dir() or is_image(path)):
            raise InputError(f"{path}: not a photo; `skysift run` searches a video")
    files = walk(paths)
    photos, others = [path for path in files if is_image(path)], [path for path in files if not is_image(path)]
    if not photos:
        raise InputError(f"no photos in {', '.join(map(str, paths))}")
    if others:
        log.warning("%d files are not photos and are not searched, such as %s", len(others), others[0])
    return photos
