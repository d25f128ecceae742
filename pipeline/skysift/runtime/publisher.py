"""The public socket."""

import fcntl
import ipaddress
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import msgspec
import zmq

from skysift.config import Settings
from skysift.errors import InputError
from skysift.messages import Published

# Long enough for `ended` to reach a subscriber that is reading; one that is not cannot hold up the exit.
LINGER_MS = 1000


@contextmanager
def publisher(endpoint: str) -> Iterator[tuple[str, Callable[[Published], None]]]:
    """Yields the endpoint that was bound, which tells the port when 0 was asked for, and `publish`."""
    with ExitStack() as undo, zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.linger, socket.ipv6 = LINGER_MS, "[" in endpoint
        try:
            if endpoint.startswith("ipc://"):
                # A second bind to a path would silently take it from the first.
                lock = undo.enter_context(open(endpoint.removeprefix("ipc://") + ".lock", "a"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                socket.bind(endpoint)
            else:
                socket.bind(_loopback(endpoint))
        except (zmq.ZMQError, OSError) as error:
            busy = isinstance(error, BlockingIOError) or error.errno == zmq.EADDRINUSE
            reason = "it is in use" if busy else os.strerror(error.errno or 0)
            raise InputError(f"cannot publish on {endpoint}: {reason}; choose another with --publish") from error

        def publish(message: Published) -> None:
            socket.send_multipart([message.topic.encode(), msgspec.msgpack.encode(message)])

        yield socket.getsockopt_string(zmq.LAST_ENDPOINT), publish


def _loopback(endpoint: str) -> str:
    try:
        url = urlsplit(endpoint.replace("//localhost:", "//127.0.0.1:"))
        if url.scheme == "tcp" and url.port is not None and ipaddress.ip_address(url.hostname or "").is_loopback:
            return url.geturl()
    except ValueError:
        pass
    raise InputError(
        f"--publish takes a loopback address like {Settings.publish}, or ipc://PATH, since the stream is not "
        f"encrypted; got {endpoint}"
    )
