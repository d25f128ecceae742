"""The back ends' one failure. It has its own file so that the command line can catch it without loading NumPy."""


class BackendError(Exception):
    """A back end cannot load or run the model. The message says why."""
