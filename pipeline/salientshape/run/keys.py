"""What each stage's output depends on. Stored work is named by these keys, and reused by them.

A key is made of the stage's code, the libraries which that code imports, its settings and the keys
of the stages before it. Code that a stage loads by name, such as a saliency method, is named here.
"""

from dataclasses import dataclass

from salientshape.cluster.versions import OWN, versions
from salientshape.config.saliency import SaliencyChoice
from salientshape.config.settings import Settings
from salientshape.files.digest import digest
from salientshape.run.code import code_of
from salientshape_ops.appearance.models import MODELS
from salientshape_ops.saliency.methods import METHODS
from salientshape_ops.types import WORKING_SIDE

# The libraries whose upgrade can change a result, by the name under which they are imported.
LIBRARIES = {
    **{name: name for name in ("numpy", "numba", "scipy", "onnxruntime", "torch", "transformers")},
    "cv2": "opencv-python-headless",
    "maxflow": "pymaxflow",
    "PIL": "pillow",
    "pillow_heif": "pillow-heif",
}
_PIPELINE = ("salientshape.stages", "salientshape.images")
_ALGORITHMS = (*_PIPELINE, "salientshape.run.group", "salientshape_ops")


@dataclass(frozen=True)
class Keys:
    """`features` is None for an appearance model that needs none.

    `versions` has salientshape and each library that a stage uses; workers must have the same.
    """

    ingest: str
    cut: str
    features: str | None
    recut: str
    result: str
    versions: dict[str, str]


def stage_keys(settings: Settings, saliency: SaliencyChoice) -> Keys:
    used = {OWN}

    def libraries(packages: frozenset[str]) -> dict[str, str]:
        names = {LIBRARIES[each] for each in packages & LIBRARIES.keys()}
        used.update(names)
        return versions(names)

    def key(modules: list[str], *inputs: object) -> str:
        code = code_of(modules, _ALGORITHMS)
        return digest(code.key, libraries(code.packages), *inputs)

    model = MODELS[settings.appearance]
    method = f"salientshape_ops.saliency.{METHODS[saliency.method]}"
    appearance = [f"salientshape_ops.appearance.{each}" for each in model.modules]
    mapping = "salientshape.run.batches"

    # No setting, library or algorithm is in this key, so none of them reads a photo again.
    decoding = code_of(["salientshape.stages.ingest"], _PIPELINE)
    libraries(decoding.packages)
    ingest = digest(decoding.key, WORKING_SIDE)

    # A batch's name stands for its working copies, and is part of each later file's name.
    cut = key(["salientshape.stages.cut", method, mapping], saliency.model)
    features = None
    if model.recognises:
        network = settings.neural.feature_model, settings.neural.precision
        features = key(["salientshape.stages.features", *appearance, mapping], network)
    # A group round is also named by its prior's weights.
    recut = key(["salientshape.stages.recut", *appearance], cut, features, settings.prior_weight)
    tasks = ("graph", "group.prior", "sorting", "publish")
    reducing = [*(f"salientshape.run.{each}" for each in tasks), "salientshape.store.kept"]
    result = key(reducing, recut, settings.of_results())
    return Keys(ingest, cut, features, recut, result, versions(sorted(used)))
