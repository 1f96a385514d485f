"""Writes the C source of the cffi module: generate.py OUTPUT HEADER..."""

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
    headers = sorted(map(Path, sys.argv[2:]))
    ffi.cdef("".join(declarations(header.read_text(encoding="utf-8")) for header in headers))
    includes = "".join(f'#include "{header.name}"\n' for header in headers)
    ffi.set_source("lite.core._native", includes)
    ffi.emit_c_code(sys.argv[1])
