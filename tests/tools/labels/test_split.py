from pathlib import Path

from skysift_tools.labels.folder import Labelled
from skysift_tools.labels.label import Sheet
from skysift_tools.labels.split import split

FOLDER = Path("test/set")


def picture(name, group=None):
    return Labelled(Sheet(FOLDER / name, FOLDER / name, group=group), [], [])


def test_no_group_is_on_both_sides():
    pictures = [picture(f"{n}.jpg", f"flight{n % 25}") for n in range(90)]
    trained, held = ({each.sheet.group for each in side} for side in split(FOLDER, pictures))
    assert (len(trained), len(held), trained & held) == (22, 3, set())


def test_a_folders_own_split_is_kept():
    pictures = [picture(name) for name in ("train/images/a.jpg", "train/images/b.jpg", "valid/a.jpg", "test/a.jpg")]
    assert split(FOLDER, pictures) == (pictures[:2], pictures[2:])


def test_a_single_group_is_all_trained_on():
    pictures = [picture("a.jpg", "one"), picture("b.jpg", "one")]
    assert split(FOLDER, pictures) == (pictures, [])
