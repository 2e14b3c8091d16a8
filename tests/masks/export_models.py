"""Exports tiny ONNX models, in the layouts of real ones. To each, red is a face and green is a shirt."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BACKGROUND, FACE, SHIRT = [0, 0, 20], [20, 0, 0], [0, 20, 0]


def export(name, rows, shape=(1, 3, 32, 32), before=None, after=None, output=TensorProto.FLOAT):
    """A 1x1 convolution, between two other operations."""
    steps = [before or ("Identity", {}), ("Conv", {}), after or ("Identity", {})]
    nodes = [
        helper.make_node(kind, [f"x{i}", "w"][: 1 + (kind == "Conv")], [f"x{i + 1}"], **attributes)
        for i, (kind, attributes) in enumerate(steps)
    ]
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("x3", output, None)],
        [numpy_helper.from_array(np.array(rows, np.float32)[..., None, None], "w")],
    )
    path = Path(sys.argv[1], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)


def describe(name, **members):
    Path(sys.argv[1], name).write_text(json.dumps(members))


CLASSES = [BACKGROUND, FACE, SHIRT]
export("matte.onnx", [[20, 20, -20]], after=("Sigmoid", {}))
export("logits.onnx", [[20, 20, -20]])
export("unlabelled.onnx", CLASSES)
export("map.onnx", CLASSES, after=("ArgMax", {"axis": 1, "keepdims": 0}), output=TensorProto.INT64)
export("flat.onnx", CLASSES, after=("Flatten", {}))
export(
    "last.onnx",
    [BACKGROUND, [20, 20, 0]],
    (1, 32, 32, 3),
    ("Transpose", {"perm": [0, 3, 1, 2]}),
    ("Transpose", {"perm": [0, 2, 3, 1]}),
)

# This one finds the right classes only in pictures that were normalised as its settings say.
export("parser/onnx/model.onnx", -np.array(CLASSES), ("batch", 3, "height", "width"))
describe("parser/config.json", id2label={"0": "Background", "1": "l_eye", "2": "Upper-clothes"})
describe(
    "parser/preprocessor_config.json",
    size={"height": 24, "width": 40},
    image_mean=[0.5] * 3,
    image_std=[-1] * 3,
)
