"""Decode a video and do nothing else, as a floor for the pipeline's cost. Prints a line for each frame."""

import sys

import av

if __name__ == "__main__":
    with av.open(sys.argv[1]) as container:
        for _ in container.decode(video=0):
            print("{}", flush=True)
    # Its time is read while it lives.
    sys.stdin.read()
