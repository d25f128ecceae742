import numpy as np
import pytest
from tests.command import assert_refused, skysift
from tests.exports import LAYOUTS, write

from skysift.infer.detector import vehicle_file
from skysift_engines.networks import SCOUT, SHIPPED, VEHICLES, VERIFIER, verifier_beside
from skysift_engines.openvino_backend import OpenVINOBackend
from skysift_tools.train import crops
from skysift_tools.train.kinds import CROPS
from skysift_tools.train.mining import MinedCrops, mine
from skysift_tools.train.photos import read_corpus

torch = pytest.importorskip("torch")

from skysift_tools.train.fit_scout import fit_scout  # noqa: E402
from skysift_tools.train.loop import Loop, trained  # noqa: E402
from skysift_tools.train.network import Scout, Teacher, Verifier, boxes  # noqa: E402
from skysift_tools.train.replay import MIXES, Mix  # noqa: E402
from skysift_tools.train.start import Start  # noqa: E402


@pytest.fixture
def corpus(labelled, monkeypatch):
    monkeypatch.setattr(crops, "PROCEDURAL_GROUNDS", 2)
    return read_corpus([labelled], None, None)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("model", SHIPPED)
def test_fine_tuning_starts_from_what_the_shipped_scout_says(corpus, model, training):
    start = Start.named(model)
    supply = CROPS[start.kind](corpus, np.random.default_rng(0))
    batch = np.stack([supply.draw().pixels for _ in range(16)])
    shipped = np.concatenate(OpenVINOBackend(SHIPPED[model], SCOUT).run(list(batch[:, None])))[:, 0]
    scout = start.scout(start.kind)
    start.load(scout, lambda: torch.from_numpy(batch))
    assert shipped.max() > 0.7
    np.testing.assert_allclose(
        scout.train(training)(torch.from_numpy(batch))[:, 0].detach().sigmoid(), shipped, atol=0.15
    )


def test_fine_tuning_starts_from_what_the_shipped_verifier_says(corpus):
    rng = np.random.default_rng(0)
    mined = mine(OpenVINOBackend(SHIPPED["person"], SCOUT), MinedCrops(corpus, rng), 40, rng)
    patches = np.concatenate([mined.people, mined.false_alarms])
    (shipped,) = OpenVINOBackend(verifier_beside(SHIPPED["person"]), VERIFIER).run([patches])
    verifier = Verifier()
    Start.named("person").load(verifier, lambda: torch.from_numpy(patches))
    assert shipped[: len(mined.people), 0].mean() > 1 > -1 > shipped[len(mined.people) :, 0].mean()
    assert abs(verifier(torch.from_numpy(patches)).detach().numpy()[:, 0] - shipped[:, 0]).mean() < 0.3


def test_a_short_fine_tuning_of_both_networks_still_finds_the_person(labelled, tmp_path):
    done = skysift("model", "train", labelled, "--out", tmp_path, "--steps", 10, "--verifier-steps", 5)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'scout.onnx'}\n"), done.stderr
    assert (tmp_path / "verifier.onnx").read_bytes() != verifier_beside(SHIPPED["person"]).read_bytes()
    for name in ("scout.onnx", "scout-float.onnx"):
        assert skysift("scan", labelled / "images", "--model", tmp_path / name).stdout.count(": person") == 1
    assert_refused(skysift("model", "train", labelled, "--out", tmp_path, "--thermal"), "a run with --from person")


def test_a_new_thermal_scout_agrees_with_torch_resumes_and_learns(labelled, corpus, tmp_path, ground, monkeypatch):
    flags = "--from random --thermal"
    done = skysift("model", "train", labelled, "--out", tmp_path, "--steps", 2, "--verifier-steps", 0, *flags.split())
    assert done.returncode == 0, done.stderr

    tile = ground[None, :64, :96, 1:2].repeat(3, 3)
    raw = trained(Scout("thermal"), tmp_path / "scout.pt")(torch.from_numpy(tile)).detach()
    for name, tolerance in (("scout-float.onnx", 1e-4), ("scout.onnx", 0.05)):
        (cells,) = OpenVINOBackend(tmp_path / name, SCOUT).run([tile])
        assert cells.shape == (1, 5, 16, 24)
        np.testing.assert_allclose(cells[:, 0], raw[:, 0].sigmoid(), rtol=tolerance)
        np.testing.assert_allclose(cells[:, 1:], boxes(raw) / 2, atol=10 * tolerance)

    monkeypatch.setitem(MIXES, "cpu", Mix(fresh=4, hard=1, repeated=3, kept=40))
    loop = Loop(tmp_path / "scout.pt", 50, flags)
    steps, losses = zip(*fit_scout(loop, Start("random"), corpus, 0, Scout("thermal"), None), strict=True)
    assert steps == tuple(range(3, 51))
    assert np.mean(losses[-10:]) < 0.85 * np.mean(losses[:5])


def test_a_scout_for_vehicles_learns_from_a_teacher_and_is_found_beside_the_model(labelled, tmp_path):
    assert_refused(skysift("model", "train", labelled, "--out", tmp_path, "--vehicles", "--teacher", "no.pt"), "no.pt")
    assert "no car" in skysift("model", "train", labelled, "--out", tmp_path, "--vehicles").stderr
    labels = labelled / "labels.json"
    labels.write_text(labels.read_text().replace("person", "van"))
    flags = "--vehicles", "--from", "random", "--steps", 1, "--teacher-steps", 1
    done = skysift("model", "train", labelled, "--out", tmp_path, *flags)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'vehicles.onnx'}\n"), done.stderr
    assert trained(Teacher("vehicles"), tmp_path / "vehicles-teacher.pt")
    assert vehicle_file(tmp_path / "scout.onnx") == tmp_path / "vehicles.onnx"
    (cells,) = OpenVINOBackend(tmp_path / "vehicles.onnx", VEHICLES).run([np.zeros((1, 32, 32, 3), np.uint8)])
    np.testing.assert_allclose(cells[:, 5:].sum(1), 1, atol=1e-4)


def test_a_bad_label_is_one_line(tmp_path):
    folder = write(tmp_path / "set", LAYOUTS["kitti"] | {"label_2/a.txt": "\nCar 0 0 0 1 1 9 9\n"})
    assert_refused(skysift("model", "train", folder, "--out", tmp_path), "a.txt, line 2")


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_start_that_is_no_scout_is_refused(labelled, tmp_path, content):
    (tmp_path / "other.onnx").write_bytes(content)
    done = skysift("model", "train", labelled, "--out", tmp_path, "--from", tmp_path / "other.onnx")
    assert_refused(done, "other.onnx")
