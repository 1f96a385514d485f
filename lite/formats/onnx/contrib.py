"""Spells out the com.microsoft operators that ONNX Runtime's quantiser writes, in QDQ form."""

from collections.abc import Iterable, Iterator, Sequence

from lite.formats.onnx.protos import pb

_ONE_INPUT = ("Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool")
FLOAT_OPERATORS = {"QGemm": "Gemm"} | {
    f"QLinear{name}": name for name in (*_ONE_INPUT, "Add", "Mul", "Concat", "Where")
}


def _node(
    operator: str, inputs: Sequence[str], output: str, axis: int | None = None
) -> pb.NodeProto:
    node = pb.NodeProto(op_type=operator, input=inputs, output=[output])
    if axis is not None:
        node.attribute.add(name="axis", type=pb.AttributeProto.INT, i=axis)
    return node


def _spelled_out(node: pb.NodeProto, operator: str) -> Iterator[pb.NodeProto]:
    """Each quantised input is three names: its integers, its scale and its zero point."""
    kept = [each for each in node.attribute if each.name not in ("channels_last", "opset")]
    given, result = list(node.input), node.output[0]
    floats = [given.pop(0)] if operator == "Where" else []
    if operator == "Concat":
        grid, given = given[:2], given[2:]
    else:
        count = 3 if operator in _ONE_INPUT else 6
        given, grid = given[:count], given[count:]
    axis = 0 if any(each.name == "transB" and each.i for each in kept) else 1
    for first in range(0, len(given), 3):
        floats.append(f"{result}/input {len(floats)}")
        yield _node("DequantizeLinear", given[first : first + 3], floats[-1], axis)
    if operator == "Gemm" and grid and (bias := grid.pop(0)):
        floats.append(f"{result}/bias")
        yield _node("Mul", [given[1], given[4]], f"{result}/bias scale")
        yield _node("DequantizeLinear", [bias, f"{result}/bias scale"], floats[-1], -1)
        kept += [
            pb.AttributeProto(name="beta", type=x.type, f=x.f) for x in kept if x.name == "alpha"
        ]
    value = f"{result}/float" if any(grid) else result
    yield pb.NodeProto(
        op_type=operator, name=node.name, input=floats, output=[value], attribute=kept
    )
    if any(grid):
        yield _node("QuantizeLinear", [value, *grid], result)


def in_standard_operators(nodes: Iterable[pb.NodeProto]) -> Iterator[pb.NodeProto]:
    for node in nodes:
        if node.domain != "com.microsoft" or len(node.input) < 2 or len(node.output) != 1:
            yield node
        elif node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            standard = pb.NodeProto()
            standard.CopyFrom(node)
            standard.domain = ""
            yield standard
        elif node.op_type in FLOAT_OPERATORS and not any(
            each.name == "channels_last" and each.i for each in node.attribute
        ):
            yield from _spelled_out(node, FLOAT_OPERATORS[node.op_type])
        else:
            yield node
