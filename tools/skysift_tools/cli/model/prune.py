"""`skysift model prune`."""

import shutil
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Option

from skysift.errors import InputError
from skysift_tools.cli.model.options import Cutouts, Folders, Person, Seed, TeacherFile, Terrain, extra, show_steps
from skysift_tools.cli.options import make_folder
from skysift_tools.cli.terminal import log


def prune(
    labelled: Folders,
    out: Annotated[Path, Option(help="The folder for each point, and for a copy of the best.")],
    name: Annotated[
        str, Option("--from", metavar="person|thermal|vehicles|FILE.onnx", help="The scout to prune.")
    ] = "person",
    remove: Annotated[
        list[int] | None,
        Option(min=1, max=90, metavar="PERCENT", help="Filters to remove. May be repeated. [default: 25, 40, 60]"),
    ] = None,
    most_loss: Annotated[float, Option(min=0, help="The best is the fastest that loses no more AP50.")] = 0.01,
    person: Person = None,
    terrain: Terrain = None,
    cutouts: Cutouts = None,
    steps: Annotated[int, Option(min=1, help="Batches to fine-tune each point on.")] = 2000,
    teacher: TeacherFile = None,
    seed: Seed = 0,
) -> None:
    """Remove a scout's weakest filters, fine-tune it, and weigh accuracy against time. Run it again to resume."""
    with extra("train"):
        from skysift_engines.networks import verifier_beside
        from skysift_tools.evaluate.points import best_point, measure_points, table
        from skysift_tools.labels.folder import read_labelled
        from skysift_tools.labels.split import split
        from skysift_tools.train.job import Job
        from skysift_tools.train.photos import read_corpus
        from skysift_tools.train.prune import CRITERIA
        from skysift_tools.train.start import Start

    start = Start.named(name, teacher)
    if not start.kind:
        raise InputError(f"--from {name}: only a trained scout can be pruned")
    wanted = person or (), start.kind == "vehicles"
    held_out = [each for folder in labelled for each in split(folder, read_labelled(folder, *wanted))[1]]
    if not any(each.objects for each in held_out):
        raise InputError("the held-out pictures have nothing to find, so the points cannot be compared")
    corpus = cache(lambda: read_corpus(labelled, terrain, cutouts, *wanted))

    # The whole scout is fine-tuned too, or the others would have had more training.
    starts = {"none": start} | {
        f"{criterion}-{percent}": start.pruned(criterion, percent / 100)
        for percent in sorted(remove or (25, 40, 60))
        for criterion in CRITERIA
    }
    scouts = {}
    for point, its_start in starts.items():
        log.info("pruning: %s", point)
        make_folder(out / point)
        job = Job(out / point, start.kind, its_start, corpus, seed, show_steps)
        job.scout(steps, job.teacher(0))
        scouts[point] = job.scout_file, its_start.filters / start.filters

    points = measure_points(scouts, held_out, start.kind == "vehicles")
    best = best_point(points, most_loss)
    print(table(points, best))
    copy = shutil.copyfile(best.scout, out / best.scout.name)
    if start.verifier and start.verifier.resolve() != verifier_beside(copy).resolve():
        shutil.copyfile(start.verifier, verifier_beside(copy))
    print(copy)
