"""`skysift model baseline`."""

from typing import Annotated, Literal

from typer import Option

from skysift.config import Settings
from skysift.errors import InputError
from skysift_tools.cli.model.options import Folders, Person, extra
from skysift_tools.cli.options import Model
from skysift_tools.cli.terminal import progress


def baseline(
    labelled: Folders,
    person: Person = None,
    model: Model = Settings.model,
    codes: Annotated[
        Literal["imagenet", "random"], Option(help="The CNN codes' weights. ImageNet's come from huggingface.co.")
    ] = "imagenet",
) -> None:
    """Set the classical rivals beside the verifier, on the same blocks."""
    with extra("train"):
        import numpy as np

        from skysift.infer.detector import model_files
        from skysift.infer.verify import verdicts_on
        from skysift_engines.choice import open_backend
        from skysift_engines.networks import SCOUT, VERIFIER
        from skysift_tools.baseline.blocks import Blocks
        from skysift_tools.baseline.rivals import compare
        from skysift_tools.labels.folder import read_labelled
        from skysift_tools.labels.split import split
        from skysift_tools.train.codes import cnn_codes

    scout_file, verifier_file = model_files(model)
    if not verifier_file:
        raise InputError(f"--model {model} has no verifier to compare")
    scout, verifier = open_backend("openvino", scout_file, SCOUT), open_backend("openvino", verifier_file, VERIFIER)
    training, held_out, rng = Blocks(held_out=False), Blocks(held_out=True), np.random.default_rng(0)
    work = [
        (blocks, picture)
        for folder in labelled
        for blocks, side in zip((training, held_out), split(folder, read_labelled(folder, person or ())), strict=True)
        for picture in side
    ]
    describe = cnn_codes(codes)
    with progress("pictures") as advance:
        for done, (blocks, picture) in enumerate(work, 1):
            blocks.add(picture, scout, rng)
            advance(done, len(work), "cutting blocks")
    if any(len(set(blocks.is_person)) < 2 for blocks in (training, held_out)):
        raise InputError("too few pictures: both those trained on and those held out need people and false alarms")

    print(f"{len(held_out.pixels)} held-out blocks, of which {sum(held_out.is_person)} are people")
    print(f"{'Features':14}{'Classifier':21}{'AP':>6}{'Recall at 90% precision':>26}")
    for row in compare(training, held_out, describe, lambda patches: verdicts_on(verifier, patches)[:, 0]):
        print(f"{row.features:14}{row.classifier:21}{row.average_precision:6.3f}{row.recall_at_p90:26.3f}", flush=True)
    print(
        f"With as many proposals each, the scout marks {np.mean(held_out.by_scout):.3f} of the held-out people, "
        f"and saliency {np.mean(held_out.by_saliency):.3f}"
    )
