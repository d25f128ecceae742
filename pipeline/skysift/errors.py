"""Failures that reach the user as one line."""


class SkysiftError(Exception):
    """A run could not go on."""

    exit_status = 1

    @classmethod
    def about(cls, path: object, error: Exception) -> "SkysiftError":
        """The path once, then the system's reason."""
        return cls(f"{path}: {getattr(error, 'strerror', None) or error}")


class InputError(SkysiftError):
    """The user's file, flag or address is at fault."""

    exit_status = 2


def printable(text: str) -> str:
    """One line of valid UTF-8, whatever a file's name holds."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
