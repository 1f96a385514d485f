"""Writes the C source of the cffi module: generate.py HEADER OUTPUT."""

import re
import sys
from pathlib import Path

import cffi


def declarations(header: str) -> str:
    """The header without what cffi cannot parse. Integer #defines stay."""
    header = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    return re.sub(r"^#(?!define \w+ \d).*$", "", header, flags=re.MULTILINE)


if __name__ == "__main__":
    ffi = cffi.FFI()
    ffi.cdef(declarations(Path(sys.argv[1]).read_text(encoding="utf-8")))
    ffi.set_source("lite.core._native", '#include "lite.h"')
    ffi.emit_c_code(sys.argv[2])
