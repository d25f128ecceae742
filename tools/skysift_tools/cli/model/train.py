"""`skysift model train`."""

from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Option

from skysift.errors import InputError
from skysift_tools.cli.model.options import Cutouts, Folders, Person, Seed, TeacherFile, Terrain, extra, show_steps
from skysift_tools.cli.options import make_folder
from skysift_tools.cli.terminal import log


def train(
    labelled: Folders,
    out: Annotated[Path, Option(help="The folder for the checkpoint and the ONNX files.")],
    name: Annotated[
        str | None,
        Option(
            "--from",
            metavar="person|thermal|vehicles|FILE.onnx|imagenet|random",
            help="The model to fine-tune, by default the shipped one, or the weights of a new one.",
        ),
    ] = None,
    thermal: Annotated[bool, Option("--thermal", help="The pictures are from a thermal camera.")] = False,
    vehicles: Annotated[bool, Option("--vehicles", help="Train the scout for vehicles, not for people.")] = False,
    person: Person = None,
    terrain: Terrain = None,
    cutouts: Cutouts = None,
    steps: Annotated[int, Option(min=1, help="Batches to train the scout on. A new one needs 30000.")] = 2000,
    verifier_steps: Annotated[int, Option(min=0, help="The same for its verifier. A new one needs 6000.")] = 750,
    teacher_steps: Annotated[int, Option(min=0, help="First train a teacher for so many. It wants a GPU.")] = 0,
    teacher: TeacherFile = None,
    seed: Seed = 0,
) -> None:
    """Train a scout and its verifier, export them and quantise them. Run it again to resume."""
    with extra("train"):
        from skysift_engines.networks import verifier_beside
        from skysift_tools.train.job import Job
        from skysift_tools.train.kinds import Kind
        from skysift_tools.train.photos import read_corpus
        from skysift_tools.train.start import Start

    if thermal and vehicles:
        raise InputError("one scout for --vehicles serves daylight and thermal pictures, so leave out --thermal")
    asked: Kind | None = "vehicles" if vehicles else "thermal" if thermal else None
    start = Start.named(name or asked or "person", teacher)
    kind = asked or start.kind or "person"
    corpus = cache(lambda: read_corpus(labelled, terrain, cutouts, person or (), kind == "vehicles"))
    make_folder(out)

    job = Job(out, kind, start, corpus, seed, show_steps)
    job.scout(steps, job.teacher(teacher_steps))
    if verifier_steps and start.has_verifier and kind != "vehicles":
        job.verifier(verifier_steps)
    elif kind != "vehicles" and verifier_beside(job.scout_file).exists():
        log.warning("%s is from an earlier run, and will be used with this scout", verifier_beside(job.scout_file))
    print(job.scout_file)
