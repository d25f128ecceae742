"""Find people in drone video. `subscribe` reads a run's stream."""

from skysift.client import RunFailed, Silence, subscribe

__all__ = ["RunFailed", "Silence", "subscribe"]
