"""Writes edges.onnx, a small model that finds edges: blur, Sobel's filters, and their magnitude.

python examples/make_edges.py examples/edges.onnx
"""

import sys

import numpy as np
import onnx
from onnx import numpy_helper, parser

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
edges (float[1, 3, height, width] photo) => (float[1, 1, rows, columns] edges) {
    grey = Conv(photo, blur)
    slopes = Conv(grey, sobel)
    edges = ReduceL2<axes = [1]>(slopes)
}"""

SMOOTH, SLOPE, LUMA = np.array([1, 2, 1]) / 4, [-1, 0, 1], [0.299, 0.587, 0.114]
WEIGHTS = {
    "blur": [[share * np.outer(SMOOTH, SMOOTH) for share in LUMA]],
    "sobel": [[np.outer(SMOOTH, SLOPE)], [np.outer(SLOPE, SMOOTH)]],
}

if __name__ == "__main__":
    model = parser.parse_model(MODEL)
    for name, values in WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(np.float32(values), name))
    onnx.save(model, sys.argv[1])
