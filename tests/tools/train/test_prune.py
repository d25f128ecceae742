import shutil

import pytest
from tests.command import assert_refused, skysift

torch = pytest.importorskip("torch")

from skysift_tools.train.layers import Layer, load_layers  # noqa: E402
from skysift_tools.train.network import Scout  # noqa: E402
from skysift_tools.train.prune import CRITERIA  # noqa: E402
from skysift_tools.train.start import Start  # noqa: E402


@pytest.mark.parametrize("criterion", CRITERIA)
def test_removing_dead_filters_changes_nothing(criterion):
    torch.manual_seed(0)
    layers = []
    for module in Scout("person", (32, 32, 32, 96, 64, 64, 96, 32, 96, 64, 96, 64, 32)).modules():
        if isinstance(module, torch.nn.Conv2d):
            alive = torch.arange(module.out_channels) % 2 == 1
            layers.append(Layer(module.weight.data * 3 * alive[:, None, None, None], 0.1 * alive, False))
    whole, pixels = Start("whole", layers), torch.randint(256, (2, 64, 64, 3))
    half, outputs = whole.pruned(criterion, 0.5), []
    for start in (whole, half):
        load_layers(scout := start.scout("person"), start.layers, pixels)
        outputs.append(scout.eval()(pixels))
    assert half.filters == whole.filters / 2
    assert outputs[0][:, 1].std() > 0.01
    torch.testing.assert_close(*outputs, atol=1e-3, rtol=1e-3)


def test_the_command_tabulates_each_point_and_copies_the_best(labelled, tmp_path):
    out = tmp_path / "out"
    assert skysift("model", "prune", labelled, "--out", out).returncode == 2
    shutil.copytree(shutil.copytree(labelled, tmp_path / "set" / "train"), tmp_path / "set" / "val")
    assert_refused(skysift("model", "prune", tmp_path / "set", "--out", out, "--from", "random"), "a trained scout")

    done = skysift("model", "prune", tmp_path / "set", "--out", out, "--remove", 60, "--steps", 1)
    _, *rows, path = (line.split() for line in done.stdout.splitlines())
    assert [row[0] for row in rows] == ["none", "l1-60", "eigenvalue-60"], done.stderr
    assert rows[0][1:3] + rows[0][4:] == ["0%", "1.000", "best"]
    assert 50 <= int(rows[1][1].rstrip("%")) <= 70
    assert path == [str(out / "scout.onnx")] and (out / "verifier.onnx").exists()
    assert (out / "scout.onnx").read_bytes() == (out / "none" / "scout.onnx").read_bytes()
