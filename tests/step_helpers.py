"""Runs single steps in C, on views of NumPy arrays. Views and parameters go by their names."""

import tempfile
from pathlib import Path

import numpy as np
from onnx_models import loaded

import lite
from lite.core.graph import Step, Tensor
from lite.core.kinds import ELEMENTWISE_INPUTS
from lite.ops.compiled import Compiled
from lite.program.expressions import arithmetic_for
from lite.program.plan import Plan
from lite.program.program import Program
from lite.reference import twin


def run_step(ctx, kind, result, input, constants=(), **named):
    """Writes `result`. `constants` names the views that are known at load."""
    arrays = {"input": input} | {k: x for k, x in named.items() if isinstance(x, np.ndarray)}
    views = {k: Tensor.weight(x) if k in constants else Tensor.like(x) for k, x in arrays.items()}
    output = Tensor.like(result)
    steps = [Step(kind, {"result": output} | views, {k: named[k] for k in named.keys() - arrays})]
    fed = [name for name in arrays if name not in constants]
    arguments = [*(views[name] for name in fed), output]
    plan = Plan.of(steps, [x.buffer for x in arguments])
    program = Program(ctx, plan, [x.offset for x in arguments])
    assert not program.host_steps
    program.run([*(arrays[name] for name in fed), result])
    return result


def run_lowering(lowering, *arrays):
    """The results of a function of Tensors."""
    inputs = [Tensor.like(x) for x in arrays]
    compiled = Compiled(lite.KernelContext(), inputs, lowering(*inputs))
    assert not compiled.program.host_steps
    return compiled.run_to_new(list(arrays))


def exported(proto, **settings):
    """The model by way of a .lite file, which has no host steps."""
    with tempfile.TemporaryDirectory() as folder:
        loaded(proto).save(path := Path(folder, "model.lite"))
        return lite.load(path.read_bytes(), **settings)


def run_in_c(proto, feeds):
    return list(exported(proto).run(feeds).values())


def elementwise_params(views, code):
    return {"arithmetic": arithmetic_for([x.dtype for x in views], code), "instructions": code}


def run_instructions(ctx, result, *inputs, code):
    named = dict(zip(ELEMENTWISE_INPUTS, inputs, strict=False))
    params = elementwise_params([result, *inputs], code)
    return run_step(ctx, "elementwise", result, **named, **params)


def assert_like_twin(ctx, kind, result, input, constants=(), atol=1e-5, **named):
    expected = np.empty_like(result)
    with np.errstate(all="ignore"):
        twin(kind)(expected, input, **named)
    run_step(ctx, kind, result, input, constants, **named)
    params = {name: x for name, x in named.items() if not isinstance(x, np.ndarray)}
    np.testing.assert_allclose(result, expected, 2e-5, atol, err_msg=f"{result.shape} {params}")
