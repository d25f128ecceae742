"""Train each network of a model in one folder, and export it."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skysift_engines.networks import VEHICLES_NAME
from skysift_tools.train.export import ship_scout, ship_verifier
from skysift_tools.train.fit_scout import fit_scout
from skysift_tools.train.fit_verifier import fit_verifier
from skysift_tools.train.kinds import Kind
from skysift_tools.train.loop import Loop, trained
from skysift_tools.train.network import Teacher, Verifier
from skysift_tools.train.photos import Corpus
from skysift_tools.train.start import Start

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    out: Path
    kind: Kind
    start: Start
    # Reading takes long, so it waits until all else is known to be right. It gives the same one each time.
    corpus: Callable[[], Corpus]
    seed: int
    # Takes each step's number and loss, and how many steps there are.
    show: Callable[[Iterator[tuple[int, float]], int], None]

    @property
    def scout_file(self) -> Path:
        return self.out / (VEHICLES_NAME if self.kind == "vehicles" else "scout.onnx")

    def teacher(self, steps: int) -> Teacher | None:
        """The start's own teacher, trained for `steps` more if there are any."""
        if not steps:
            return trained(Teacher(self.kind), self.start.teacher) if self.start.teacher else None
        checkpoint = self.scout_file.with_name("vehicles-teacher.pt" if self.kind == "vehicles" else "teacher.pt")
        self._fit(checkpoint, steps, fit_scout, Teacher(self.kind), None)
        return trained(Teacher(self.kind), checkpoint)

    def scout(self, steps: int, teacher: Teacher | None) -> None:
        checkpoint = self.scout_file.with_suffix(".pt")
        self._fit(checkpoint, steps, fit_scout, self.start.scout(self.kind), teacher)
        log.info("quantising")
        ship_scout(trained(self.start.scout(self.kind), checkpoint), self.corpus(), self.scout_file)

    def verifier(self, steps: int) -> None:
        checkpoint = self.out / "verifier.pt"
        self._fit(checkpoint, steps, fit_verifier, self.scout_file, self.kind)
        log.info("quantising")
        ship_verifier(trained(Verifier(), checkpoint), self.corpus(), self.scout_file, self.kind)

    def _fit(
        self, checkpoint: Path, steps: int, fit: Callable[..., Iterator[tuple[int, float]]], *more: object
    ) -> None:
        loop = Loop(checkpoint, steps, f"--from {self.start.name}" + " --thermal" * (self.kind == "thermal"))
        if loop.done < steps:
            self.show(fit(loop, self.start, self.corpus(), self.seed, *more), steps)
