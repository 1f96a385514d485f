"""The passes over a program's steps, in their order."""

from lite.compiler.casts import absorb_casts
from lite.compiler.chains import join_chains
from lite.compiler.copies import convert_across_layouts, read_from_sources, write_to_destinations
from lite.compiler.epilogues import fuse_epilogues
from lite.compiler.flow import Flow
from lite.compiler.layouts import choose_layouts
from lite.compiler.narrowing import narrow
from lite.compiler.precision import Precision
from lite.compiler.unread import drop_unread_probabilities

_PASSES = (
    drop_unread_probabilities,
    choose_layouts,
    read_from_sources,
    fuse_epilogues,
    join_chains,
    convert_across_layouts,
    write_to_destinations,
    absorb_casts,
)


def optimise(flow: Flow, precision: Precision) -> None:
    for improve in _PASSES:
        improve(flow)
    if precision.name == "fp16":
        narrow(flow, precision)
