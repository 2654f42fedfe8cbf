"""Make the shipped files of the learned method: `python -m benchmarks.fit_learned DATA STEP`.

The steps are `publish`, `fit`, `tune`, `refine` and `quality`. Each starts from the files that the
one before it wrote into the package. `fit_ordinary DATA learned` and `fit_expectation` come last.

The shipped networks were trained in several sittings and partly in bfloat16, and `tune` averaged
nine checkpoints. So a new run gives similar weights, and not the same ones.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import salientshape_ops
from benchmarks.fit_ordinary import read_labelled
from salientshape.supervised.training import class_of
from salientshape_ops.masks.quality import signs
from salientshape_ops.saliency import rc
from salientshape_ops.saliency.learned import method as learned
from salientshape_ops.saliency.learned.hints import unpack
from salientshape_ops.saliency.learned.training import backbone, fitting, graphs, tuning
from salientshape_ops.types import Weights

PACKAGE = Path(salientshape_ops.__file__).parent
HELD_OUT_STEP = 24  # Every 24th training photo, by name, is kept from the network.
REFINER_STEPS = 8000
TRAINERS = {
    "fit": fitting.fit,
    "tune": tuning.tune,
    "refine": lambda examples: fitting.refit_refiner(examples, REFINER_STEPS),
}


def write_graphs(named: Weights) -> None:
    for name, graph in named.items():
        graph.tofile(PACKAGE / f"saliency/learned/{name}.onnx")


def write_quality(photos: list[Path]) -> None:
    """Least squares on the learned method's cuts, and on those of `rc` for the other methods."""
    rows = {"learned": [], "other": []}
    for photo, truth in map(read_labelled, photos):
        own, other = learned.cut(photo), rc.cut(photo)
        cuts = {"learned": (own.mask, own.saliency), "other": (other.mask, None)}
        for name, (mask, own_map) in cuts.items():
            iou = (mask & truth).sum() / max(1, (mask | truth).sum())
            rows[name].append([*signs(mask, unpack(own.hints), own_map), iou])
    tables = {name: np.array(each) for name, each in rows.items()}
    fitted = {name: np.linalg.lstsq(each[:, :-1], each[:, -1])[0] for name, each in tables.items()}
    np.savez(PACKAGE / "masks/quality.npz", **fitted)


def main(data: Path, step: str) -> None:
    photos = sorted(data.glob("train/images/*"))
    held_out = photos[::HELD_OUT_STEP]
    if step == "publish":
        weights = load_file(hf_hub_download(backbone.SOURCE, "model.safetensors"))
        write_graphs({"backbone": graphs.export("backbone", backbone.published(weights))})
    elif step == "quality":
        write_quality(held_out)
    else:
        rest = sorted(set(photos) - set(held_out))
        labelled = ((*read_labelled(each), class_of(each.name)) for each in rest)
        write_graphs(TRAINERS[step](fitting.examples_of(labelled)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with train/images and train/masks")
    parser.add_argument("step", choices=("publish", *TRAINERS, "quality"))
    main(**vars(parser.parse_args()))
