"""`skysift run`: search one source."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skysift.config import Settings, named_classes
from skysift_tools.cli.options import Backend, Classes, Model, Publish


def run(
    source: Annotated[str, Argument(help="A video file, or a folder of frames.")],
    jsonl: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each `detections` message as a line of JSON. - is standard output."),
    ] = None,
    annotate: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Write the video with the tracks drawn on it.")
    ] = None,
    publish: Publish = Settings.publish,
    name: Annotated[str, Option(envvar="SKYSIFT_NAME", help="The `source` in messages.")] = Settings.name,
    model: Model = Settings.model,
    classes: Classes = "person",
    backend: Backend = Settings.backend,
    every_tile: Annotated[
        bool, Option("--every-tile", envvar="SKYSIFT_EVERY_TILE", help="Look at all of every frame.")
    ] = Settings.every_tile,
    realtime: Annotated[
        bool, Option("--realtime", envvar="SKYSIFT_REALTIME", help="Play the source as a camera would: it never waits.")
    ] = Settings.realtime,
    folder_fps: Annotated[
        float, Option(envvar="SKYSIFT_FOLDER_FPS", help="The rate at which a folder's frames were filmed.")
    ] = Settings.folder_fps,
) -> None:
    """Find and follow the people in a video, and publish them."""
    from skysift_tools.cli.search import search

    settings = Settings(source, name, publish, model, backend, folder_fps, named_classes(classes), every_tile, realtime)
    search(settings, "file", jsonl, annotate)
