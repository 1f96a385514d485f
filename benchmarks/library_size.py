"""The size of the stripped AArch64 builds: library_size.py yunet_n.onnx [TOOLCHAIN].

Exits 1 if a target is missed.
"""

import io
import os
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import verdict

import lite
from lite.deploy.build import find_sources
from lite.deploy.products import Products
from lite.deploy.toolchains import TARGETS
from lite.deploy.trimming import needs_of

WHOLE_BYTES, TRIMMED_BYTES = 1_000_000, 450_000
RUNNER = Path("lite_run")


def sizes(products: Products) -> dict[str, int]:
    target = TARGETS["aarch64"]
    (jar,) = products.jar(target).values()
    (jni,) = (x for x in zipfile.ZipFile(io.BytesIO(jar)).infolist() if x.filename.endswith(".so"))
    shared = products.library(target)[Path("lib/liblite.so")]
    return {"liblite.so": len(shared), "liblite_jni.so": jni.file_size}


def main() -> int:
    model, toolchain = lite.load(sys.argv[1]), next(iter(sys.argv[2:]), None)
    os.environ.pop("LITE_WERROR", None)  # which keeps assertions
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "m.lite"), {model.inputs[0].name: (1, 3, 320, 320)})
        cases = [("whole", None, WHOLE_BYTES), ("for the model", needs_of([path]), TRIMMED_BYTES)]
    results = [
        verdict(f"{name}, {case}: {size / 1e3:.0f} KB, target {most / 1e3:.0f}", size < most)
        for case, needs, most in cases
        for name, size in sizes(Products(find_sources(None), toolchain, needs)).items()
    ]
    runner = len(Products(find_sources(None), toolchain).binaries(TARGETS["aarch64"])[RUNNER])
    results.append(verdict(f"{RUNNER}: {runner / 1e3:.0f} KB, target 1000", runner < WHOLE_BYTES))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
