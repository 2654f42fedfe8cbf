"""Move the networks between torch and ONNX."""

import warnings
from io import BytesIO

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from salientshape_ops.saliency.learned.hints import SIDE
from salientshape_ops.saliency.learned.runtime import shipped_graph
from salientshape_ops.saliency.learned.training.backbone import LAYERS, Backbone
from salientshape_ops.saliency.learned.training.decoder import Decoder
from salientshape_ops.saliency.learned.training.refiner import Guide, Refiner
from salientshape_ops.types import Array

GUIDE_LAYERS = ("s8", "s16a", "s16", "s32a")
INPUTS = {  # With their channels and strides.
    "backbone": {"photo": (3, 1)},
    "decoder": LAYERS,
    "guide": {name: LAYERS[name] for name in GUIDE_LAYERS},
    "refiner": {
        "photo": (3, 2),
        "first": (1, 2),
        "contacts": (1, 8),
        "distances": (4, 16),
        "evidence": (1, 8),
        "trust": (1, SIDE),
        "fine": (8, 8),
        "coarse": (24, 16),
    },
}
OUTPUTS = {
    "backbone": list(LAYERS),
    "decoder": ["logits", "rough", "distances"],
    "guide": ["fine", "coarse"],
    "refiner": ["logits"],
}
NETWORKS: dict[str, type[nn.Module]] = {
    "backbone": Backbone,
    "decoder": Decoder,
    "guide": Guide,
    "refiner": Refiner,
}
LEAST_HALVED = 4096  # The backbone's arrays with this many weights are stored as float16,
HALF = ".half"  # and their names end in this.


def export(graph: str, network: nn.Module) -> Array:
    """The bytes of the ONNX graph of that name, as uint8.

    Nothing is folded, so the weights keep their names and can be read back for more training.
    ONNX Runtime folds them as it loads the graph.
    """
    inputs = INPUTS[graph]
    examples = tuple(
        torch.zeros(1, channels, SIDE // stride, SIDE // stride)
        for channels, stride in inputs.values()
    )
    file = BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor is far slower and renames weights.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(), examples, file, dynamo=False, opset_version=17,
            input_names=list(inputs), output_names=OUTPUTS[graph], do_constant_folding=False,
            dynamic_axes={"photo": {0: "n", 2: "h", 3: "w"}} if graph == "backbone" else None,
        )  # fmt: skip
    model = onnx.load_from_string(file.getvalue())
    if graph == "backbone":
        _halve(model.graph)
    return np.frombuffer(model.SerializeToString(), np.uint8)


def _halve(graph: onnx.GraphProto) -> None:
    """Store large arrays in half the bytes. ONNX Runtime widens them as it loads the graph."""
    for tensor in graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.size >= LEAST_HALVED:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name + HALF))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def shipped(name: str) -> nn.Module:
    """The network of that name, with the weights of the shipped graph."""
    graph = onnx.load_from_string(shipped_graph(name)).graph
    stored = {
        each.name.removesuffix(HALF): torch.tensor(numpy_helper.to_array(each))
        for each in graph.initializer
    }
    # The exporter stores equal weights once, and names the others through Identity nodes.
    stored |= {
        node.output[0]: stored[node.input[0]] for node in graph.node if node.op_type == "Identity"
    }
    network = NETWORKS[name]()
    network.load_state_dict(stored)
    return network
