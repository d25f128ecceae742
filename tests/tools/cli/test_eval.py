import json

import cv2
from tests.command import assert_refused, skysift
from tests.exports import LAYOUTS, write
from tests.scenes import add_person, lawn


def test_a_hit_a_miss_and_a_false_alarm_are_counted_and_drawn(tmp_path):
    pixels = lawn(600, 300)
    x, y, w, h = add_person(pixels, 100, 150)
    add_person(pixels, 300, 150)
    folder = write(
        tmp_path / "set",
        {"$a^$ 山.txt": f"0 {(x + w / 2) / 600} {(y + h / 2) / 300} {w / 600} {h / 300}\n0 .8 .5 .05 .1"},
    )
    cv2.imwrite(str(folder / "$a^$ 山.png"), pixels)
    done = skysift("model", "eval", folder, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "1 pictures, 2 people" in done.stdout
    figures = json.loads((tmp_path / "out/figures.json").read_text())
    assert (figures["recall"], figures["precision"], figures["false_alarms"]) == (0.5, 0.5, 1)
    assert cv2.imread(str(tmp_path / "out/curve.png")).std() > 5
    # Two crops of lawn are on the sheet.
    green = cv2.inRange(
        cv2.cvtColor(cv2.imread(str(tmp_path / "out/mistakes.png")), cv2.COLOR_BGR2HSV), (25, 40, 20), (85, 255, 220)
    )
    assert (cv2.connectedComponentsWithStats(green)[2][1:, cv2.CC_STAT_AREA] > 1000).sum() in (2, 3, 4)


def test_a_bad_label_is_one_line(tmp_path):
    folder = write(tmp_path, LAYOUTS["yolo"] | {"labels/train/a.txt": "1 0.5 0.5\n"})
    assert_refused(skysift("model", "eval", folder, "--out", tmp_path / "out"), "a.txt, line 1")
