"""The shipped graphs, and what is stored of their pass."""

import os
import subprocess
import sys
from importlib.resources import files

import numpy as np

from salientshape_ops.saliency.learned import hints, network, runtime
from salientshape_ops.vectors import sigmoid
from tests.support.discs import disc, painted

PHOTO = painted((disc(150, 200, 70), (210, 50, 40)))
WATCH_THE_IMPORT = """
import os, sys
import numpy as np

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print("switch", os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(watch)
from salientshape_ops.saliency.learned import method
method.cut(np.zeros((30, 40, 3), np.uint8))
print("loaded", sorted({"torch", "onnx", "onnxruntime"} & set(sys.modules)))
"""


def test_telemetry_is_off_before_onnx_runtime_loads_and_torch_never_does():
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    said = subprocess.check_output([sys.executable, "-c", WATCH_THE_IMPORT], env=env, text=True)
    assert said.splitlines() == ["switch 1", "loaded ['onnxruntime']"]


def test_the_shipped_graphs_take_under_ten_megabytes():
    graphs = [each for each in files(runtime.__package__).iterdir() if each.name.endswith(".onnx")]
    assert len(graphs) == 4 and sum(len(each.read_bytes()) for each in graphs) < 10_000_000


def test_features_tell_the_object_from_the_ground():
    view = network.look(PHOTO)
    assert view.fine.shape == (14, 14, 192) and view.coarse.shape == (7, 7, 960)
    left, right, middle = view.fine[7, [2, 11, 7]]
    assert np.linalg.norm(left - right) < np.linalg.norm(left - middle)


def test_hints_come_back_to_within_their_rounding():
    random = np.random.default_rng(0)
    like = hints.unpack(network.look(PHOTO).hints)
    own = hints.Hints(*(random.uniform(-1, 1, each.shape) for each in like))
    for before, after in zip(own, hints.unpack(hints.pack(own)), strict=True):
        np.testing.assert_allclose(after, before, atol=0.5 / hints.GUIDE_STEPS + 1e-6)
    assert len(network.look(PHOTO).hints) < 8000


def test_a_round_runs_the_refiner_alone(monkeypatch):
    view, ran = network.look(PHOTO), []
    saliency, packed = np.uint8(255 * sigmoid(view.logits)), view.hints
    monkeypatch.setattr(network, "run", lambda *call: ran.append(call[0]) or runtime.run(*call))
    network.refine(PHOTO, saliency, packed, np.zeros((5, 5), np.float32), 0.6)
    assert ran == ["refiner"]
