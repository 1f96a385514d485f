"""The programs in java/tests, and the files that they read.

As a script, it prepares a folder for any JVM: java_programs.py FOLDER TARGET
"""

import sys
from pathlib import Path

import numpy as np
from builds import SOURCES
from exported_models import classifier, detector, passing_through, weights
from helpers import ROOT, run_program
from onnx import helper
from onnx_models import loaded, model, node, run_oracle

from lite.deploy.products import Products
from lite.deploy.toolchains import TARGETS

TESTS = sorted((ROOT / "java/tests").glob("*Test.java"))
BUNDLE_MARGIN = 1001


def write_classifiers(folder):
    source = classifier()
    helper.set_model_props(source, {"alphabet": "\u00e9\U0001f600"})
    shapes = [(1, 3, 8, 8), (1, 3, 12, 10)]
    loaded(source).save(folder / "fixed.lite", [{"x": shape} for shape in shapes])
    loaded(source).save(folder / "ranged.lite", {"x": (1, 3, range(8, 33), range(8, 33, 2))})
    margin = bytes(BUNDLE_MARGIN)
    (folder / "bundle.bin").write_bytes(margin + (folder / "fixed.lite").read_bytes() + margin)
    for shape in shapes:
        x, size = weights(*shape), f"{shape[2]}x{shape[3]}"
        x.tofile(folder / f"x_{size}.bin")
        run_oracle(source, {"x": x})[0].tofile(folder / f"y_{size}.bin")


def write_streams(folder):
    nodes = [node("Add", "x state", "next"), node("Neg", "next")]
    sums = model(nodes, {"x": (2,), "state": (2,)}, "y next")
    loaded(sums).save(folder / "sums.lite", carry={"next": "state"})
    nodes = [node("Concat", "past x", "next", axis=0), node("ReduceSum", "next rows", keepdims=0)]
    history = model(nodes, {"x": ("n", 2), "past": ("p", 2)}, "y next", {"rows": [0]})
    shapes = {"x": (range(1, 9), 2), "past": (range(65), 2)}
    loaded(history).save(folder / "history.lite", shapes, carry={"next": "past"})


def write_others(folder):
    dtypes = map(np.dtype, ["f4", "f8", "i8", "i4", "f2", "u1", "?"])
    loaded(passing_through(**{x.name: (x, (2,)) for x in dtypes})).save(folder / "types.lite")
    loaded(passing_through(x=(np.int8, (1, 1, 2, 3)))).save(folder / "bytes.lite")
    loaded(detector()).save(folder / "detector.lite")
    side, depth = 1024, 300
    products = [node("MatMul", f"x{i} x0", f"x{i + 1}") for i in range(depth)]
    loaded(model(products, {"x0": (side, side)}, f"x{depth}")).save(folder / "slow.lite")


def prepare(folder, target):
    """Returns the class path."""
    (jar,) = Products(SOURCES, "gnu").jar(TARGETS[target]).values()
    (folder / "lite.jar").write_bytes(jar)
    programs = [*ROOT.glob("java/tests/*.java"), *ROOT.glob("examples/android/app/src/**/*.java")]
    ran = run_program("javac", "--release", 8, "-cp", folder / "lite.jar", "-d", folder, *programs)
    assert ran.status == 0, ran.err
    for write in (write_classifiers, write_streams, write_others):
        write(folder)
    return f"{folder}:{folder / 'lite.jar'}"


if __name__ == "__main__":
    print(prepare(Path(sys.argv[1]).resolve(), sys.argv[2]))
