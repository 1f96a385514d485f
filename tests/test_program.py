import struct

import numpy as np
import pytest
from helpers import fp32_isa

import lite
from lite import ops
from lite.core.executor import NativeProgram, Weights
from lite.core.graph import Epilogue, Tensor, emit
from lite.program import memory
from lite.program.encoding import packed, program_words
from lite.program.expressions import lazy, stored
from lite.program.program import Program


def test_views_follow_numpy():
    rng = np.random.default_rng(0)
    base = np.arange(2 * 6 * 4 * 9, dtype="f4").reshape(2, 6, 4, 9)
    items = [slice(None), slice(None), slice(None, None, -1), slice(1, None, 2), slice(0, 2), -1]
    for _ in range(300):
        index, order = tuple(items[i] for i in rng.integers(0, 6, 4)), rng.permutation(4).tolist()
        order = order if rng.random() < 0.3 else range(4)
        array, tensor = (
            base.transpose(order)[(*index, None)],
            Tensor.like(base).transpose(*order)[(*index, None)],
        )
        first = int(rng.choice([n for n in range(1, array.size + 1) if array.size % n == 0]))
        reshaped, view = array.reshape(first, 1, -1), tensor.view(first, 1, array.size // first)
        assert (view is not None) == np.shares_memory(reshaped, base)
        if view:
            np.testing.assert_array_equal(
                np.ndarray(view.shape, "f4", base, view.offset, view.strides), reshaped
            )


def test_arithmetic_is_fused_and_float64_runs_on_the_host():
    x = np.ones((4, 5), "f4")
    assert [step.kind for step in ops.gelu.compile(x)[0].program.plan.steps] == ["elementwise"]
    assert ops.gelu.compile(x.astype("f8"))[0].program.host_steps == ["elementwise"]


@pytest.mark.parametrize(("step", "slots"), [(1, 2), (-1, 3)])
def test_memory_is_reused_only_when_its_value_is_dead(step, slots):
    """A step may overwrite an input that it reads in order, but not one that it reads backwards."""
    x = value = Tensor.empty([1000], "f4")
    expected = given = np.linspace(-0.9, 0, 1000, dtype="f4")
    for _ in range(9):
        value = stored(lazy(stored(lazy(value) + 1)[::step]) * value[::step])
        expected = (expected + 1)[::step] * expected[::step]
    ctx, result = lite.KernelContext(), np.empty(1000, "f4")
    program = Program.computing(ctx, [x], [value], [Tensor.empty([1000], "f4")])
    program.run([given, result])
    assert program.plan.arena_bytes == program.plan.live_bytes == slots * 4032
    np.testing.assert_array_equal(result, expected)


def test_malformed_bytes_are_refused():
    a, b = Tensor.empty((3, 4), "f4"), Tensor.empty((4, 16), "f4")
    c = emit("matmul", Tensor.empty((3, 16), "f4"), a, weights=b, epilogue=Epilogue())
    places = {tensor.buffer: (number, 0) for number, tensor in enumerate((a, b, c))}
    whole, ctx = (
        packed(*program_words(c.buffer.writers, places, [48, 256, 192, 0])),
        lite.KernelContext(),
    )
    assert NativeProgram(ctx, whole, [], Weights()).kernels == [f"gemm_fp32_{fp32_isa(ctx.isa)}"]
    damaged = [whole[:length] for length in range(len(whole))] + [whole + bytes(8)]
    reals = range(len(whole) - 40, len(whole) - 8)  # of the epilogue, which may hold any bits
    words = (at for at in range(0, len(whole), 8) if at not in reals)
    damaged += [whole[:at] + struct.pack("<q", -(2**62)) + whole[at + 8 :] for at in words]
    damaged.append(packed(*program_words(c.buffer.writers, places, [48, 79, 60, 0])))
    for encoded in damaged:
        with pytest.raises(lite.LiteError, match="malformed program"):
            NativeProgram(ctx, encoded, [], Weights())


def test_each_block_takes_the_lowest_gap():
    rng = np.random.default_rng(0)
    for steps in (1, 2, 16, 45):
        lives = np.sort(rng.integers(0, steps, (60, 2))).tolist()
        blocks = [memory._Block(*[int(rng.integers(1, 9))] * 2, *life) for life in lives]
        offsets, taken = memory._first_fit(blocks, steps)[1], np.zeros((steps, 500), bool)
        for block in blocks:
            life = taken[block.first : block.last + 1]
            lowest = next(i for i in range(500) if not life[:, i : i + block.size].any())
            assert offsets[block] == lowest
            life[:, lowest : lowest + block.size] = True
