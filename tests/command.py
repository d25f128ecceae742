"""Run the `skysift` command as a user does."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

SKYSIFT = [sys.executable, "-m", "skysift_tools"]
ANY_PORT = ["--publish", "tcp://127.0.0.1:0"]


def skysift(*arguments, **options):
    return subprocess.run([*SKYSIFT, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


@contextmanager
def started(*arguments, program=SKYSIFT, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*program, *map(str, arguments)], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def free_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_refused(done, *words):
    """Exit 2, with one line that holds `words`."""
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    (line,) = done.stderr.splitlines()
    assert all(word in line for word in words), line
