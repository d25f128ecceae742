"""What a label file says, whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path

from skysift.errors import InputError

# Far outside any picture. It also keeps out infinity and NaN.
MAX_COORDINATE = 1e6


@dataclass(frozen=True)
class Label:
    name: str
    box: tuple[float, float, float, float]  # x, y, w, h
    where: str  # the file and the line, for a message
    dont_care: bool = False

    def __post_init__(self) -> None:
        if not all(abs(value) <= MAX_COORDINATE for value in self.box):
            raise InputError(f"{self.where}: the box is not within any picture")
        if min(self.box[2:]) < 0:
            raise InputError(f"{self.where}: the box has a negative width or height")


@dataclass(frozen=True)
class Sheet:
    """The labels of one picture."""

    picture: Path
    source: Path
    labels: list[Label] = field(default_factory=list)
    relative: bool = False  # boxes are in shares of the picture's sides, not in pixels
    stated_size: tuple[float, float] | None = None
    group: str | None = None


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError.about(path, error) from error


def number(text: str, where: str) -> float:
    try:
        return float(text)
    except ValueError:
        hint = "; decimals take a point, not a comma" if "," in text else ""
        raise InputError(f"{where}: {text[:40]!r} is not a number{hint}") from None


def between(left: float, top: float, right: float, bottom: float) -> tuple[float, float, float, float]:
    return left, top, right - left, bottom - top
