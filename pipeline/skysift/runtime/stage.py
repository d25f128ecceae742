"""What every stage's process does round its own logic."""

import importlib
import logging
import os
import pickle
import shutil
import sys
import threading
import time
from collections.abc import Callable

import cv2
import numpy as np

from skysift.errors import InputError, SkysiftError, printable
from skysift.messages import Failure, Frame, Notice, RingMessage
from skysift.runtime.links import SUPERVISOR, Links
from skysift.runtime.processes import STAGES, Launch
from skysift.runtime.ring import Ring
from skysift_engines.errors import BackendError

# Fills in a stage's part of a frame, from its pixels.
Step = Callable[[Frame, np.ndarray], None]


class Stage:
    def __init__(self, name: str, launch: Launch) -> None:
        self.name = name
        self.settings = launch.settings
        self.ring = Ring(launch.ring_files)
        self.links = Links(launch.folder_fd, name)

    def pass_on(self, message: RingMessage) -> None:
        self.links.send(STAGES[self.name], message)

    def relay(self, step: Step) -> None:
        """Let `step` fill in each frame. All else passes through in order, so nothing overtakes a frame."""
        while True:
            message = self.links.receive()
            if isinstance(message, Frame):
                started = time.monotonic()
                step(message, self.ring.read(message.slot))
                message.step_ms[self.name] = 1000 * (time.monotonic() - started)
            self.pass_on(message)


class _Notices(logging.Handler):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage

    def emit(self, record: logging.LogRecord) -> None:
        self._stage.pass_on(Notice(record.levelno, printable(record.getMessage())))


def serve(name: str) -> None:
    launch = pickle.load(sys.stdin.buffer)
    lifeline = threading.Thread(target=_die_with_supervisor, args=[launch.folder], daemon=True)
    lifeline.start()
    cv2.setNumThreads(1)
    stage = Stage(name, launch)
    logging.basicConfig(handlers=[_Notices(stage)], level=logging.INFO)
    try:
        importlib.import_module(f"skysift.{name}.stage").main(stage)
    except (SkysiftError, BackendError) as error:
        stage.links.send(SUPERVISOR, Failure(printable(str(error)), isinstance(error, InputError)))
    lifeline.join()


def _die_with_supervisor(folder: str) -> None:
    """Standard input closes when the supervisor ends, even by SIGKILL, when it cannot tidy up itself."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
