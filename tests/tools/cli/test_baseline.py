import cv2
import numpy as np
import pytest
from tests.command import skysift
from tests.exports import write
from tests.scenes import add_person, lawn

from skysift_tools.baseline.blocks import salient_points
from skysift_tools.train import crops
from skysift_tools.train.photos import Corpus


def test_saliency_finds_a_lone_red_jacket():
    pixels = lawn(400, 300)
    add_person(pixels, 310, 90)
    np.testing.assert_allclose(salient_points(pixels, 1), [[310, 90]], atol=20)


def test_every_rival_beats_chance_and_the_verifier_beats_them(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(crops, "PROCEDURAL_GROUNDS", 8)
    supply = crops.Crops(Corpus([], [], []), np.random.default_rng(0), 256)
    for number in range(300):
        crop, side = supply.draw(), "val" if number % 3 == 0 else "train"
        rows = [f"Pedestrian 0 0 0 {x} {y} {x + w} {y + h} 0 0 0 0 0 0 0\n" for x, y, w, h in crop.objects]
        write(tmp_path, {f"{side}/{number}.txt": "".join(rows)})
        cv2.imwrite(str(tmp_path / side / f"{number}.png"), crop.pixels)
    done = skysift("model", "baseline", tmp_path, "--codes", "random")
    assert done.returncode == 0, done.stderr
    counts, _, *rows, proposers = done.stdout.splitlines()
    blocks, people = (int(word) for word in counts.split() if word.isdigit())
    *rivals, verifier = (float(row.split()[-2]) for row in rows)
    assert len(rivals) == 10
    assert people / blocks < min(rivals) <= max(rivals) < verifier
    assert "saliency" in proposers
