"""`skysift model train`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from skysift.config import LIKELY_SCORE
from skysift_tools.cli.model.options import Folders, Person, extra, make_folder
from skysift_tools.cli.terminal import log, progress


def train(
    labelled: Folders,
    out: Annotated[Path, Option(help="The folder for the checkpoint and the ONNX files.")],
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="person|thermal|FILE.onnx|imagenet|random",
            help="The model to fine-tune, by default the shipped one, or the weights of a new one.",
        ),
    ] = None,
    thermal: Annotated[bool, Option("--thermal", help="The pictures are from a thermal camera.")] = False,
    person: Person = None,
    terrain: Annotated[Path | None, Option(help="Photos with nobody in them, to render people on.")] = None,
    cutouts: Annotated[Path | None, Option(help="Standing people with an alpha channel, to paste.")] = None,
    steps: Annotated[int, Option(min=1, help="Batches to train the scout on. A new one needs 30000.")] = 2000,
    verifier_steps: Annotated[int, Option(min=0, help="The same for its verifier. A new one needs 6000.")] = 750,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train a scout and its verifier, export them and quantise them. Run it again to resume."""
    with extra("train"):
        from skysift.infer.detector import Detector
        from skysift_engines.networks import verifier_beside
        from skysift_tools.train.export import ship_scout, ship_verifier
        from skysift_tools.train.fit_scout import fit_scout
        from skysift_tools.train.fit_verifier import fit_verifier
        from skysift_tools.train.loop import Loop, trained
        from skysift_tools.train.network import Scout, Verifier
        from skysift_tools.train.photos import read_corpus
        from skysift_tools.train.start import UNTRAINED, has_verifier, is_thermal

    start = start or ("thermal" if thermal else "person")
    thermal = is_thermal(start) or thermal
    if start not in UNTRAINED:
        Detector(start, "openvino", LIKELY_SCORE).close()  # refuses any other kind of network
    flags, scout = f"--from {start}" + " --thermal" * thermal, out / "scout.onnx"
    make_folder(out)
    loop = Loop(out / "scout.pt", steps, flags)
    corpus = read_corpus(labelled, terrain, cutouts, person or ())

    _show(fit_scout(loop, corpus, start, thermal, seed), steps)
    ship_scout(trained(Scout(thermal), out / "scout.pt"), corpus, scout)
    if verifier_steps and has_verifier(start) and not thermal:
        loop = Loop(out / "verifier.pt", verifier_steps, flags)
        _show(fit_verifier(loop, corpus, scout, start, seed), verifier_steps)
        ship_verifier(trained(Verifier(), out / "verifier.pt"), corpus, scout)
    elif verifier_beside(scout).exists():
        log.warning("%s is from an earlier run, and will be used with this scout", verifier_beside(scout))
    print(scout)


def _show(training: Iterator[tuple[int, float]], steps: int) -> None:
    with progress("steps") as advance:
        for step, loss in training:
            advance(step, steps, f"loss {loss:.2f}")
    log.info("quantising")
