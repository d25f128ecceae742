"""The table of stages, and how the supervisor starts and stops them."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from skysift.config import Settings
from skysift.runtime.links import SUPERVISOR, Links
from skysift.runtime.ring import Ring

# Each stage, and who gets its frames. Its code is `main` in skysift.<stage>.stage.
STAGES = {"capture": "tile", "tile": "infer", "infer": "track", "track": SUPERVISOR}

# The current folder is taken off the path, so that a user's files cannot stand in for modules.
_BOOT = "import sys; sys.path[:] = filter(None, sys.path); from skysift.runtime.stage import serve; serve(sys.argv[2])"
_ENVIRONMENT = {
    # The stages already fill the cores. A BLAS thread pool in each would only cost memory.
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc gives each frame's memory back to the kernel, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


@dataclass(frozen=True)
class Launch:
    """What a stage reads from its standard input, where no other user can see it."""

    settings: Settings
    folder: str
    folder_fd: int
    ring_files: list[int]


@dataclass(frozen=True)
class Crew:
    processes: dict[str, subprocess.Popen[bytes]]
    links: Links
    ring: Ring

    def death(self) -> str | None:
        """Stages live until they are stopped, so any exit is a death."""
        for name, process in self.processes.items():
            status = process.poll()
            if status is not None:
                cause = f"signal {-status}: {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"
                return f"the {name} stage died ({cause})"
        return None


@contextmanager
def start_stages(settings: Settings) -> Iterator[Crew]:
    with ExitStack() as undo:
        folder = tempfile.mkdtemp(prefix="skysift-")
        undo.callback(shutil.rmtree, folder, ignore_errors=True)
        folder_fd = os.open(folder, os.O_RDONLY)
        undo.callback(os.close, folder_fd)
        crew = Crew({}, Links(folder_fd, SUPERVISOR), Ring.create(settings.slots))
        undo.callback(crew.links.close)
        undo.callback(crew.ring.close)

        # Pickled, because MessagePack refuses a file name that is not UTF-8.
        launch = pickle.dumps(Launch(settings, folder, folder_fd, crew.ring.files))
        for name in STAGES:
            process = crew.processes[name] = subprocess.Popen(
                [sys.executable, "-c", _BOOT, "skysift-stage", name],
                bufsize=0,
                stdin=subprocess.PIPE,
                # Standard output is for results alone.
                stdout=sys.__stderr__,
                env=os.environ | _ENVIRONMENT,
                pass_fds=[folder_fd, *crew.ring.files],
                # Ctrl-C is the supervisor's to handle.
                start_new_session=True,
            )
            undo.enter_context(process)
            # A stage holds nothing that must be saved, and a kill works on one that hangs.
            undo.callback(process.kill)
            assert process.stdin
            process.stdin.write(launch)
        yield crew
