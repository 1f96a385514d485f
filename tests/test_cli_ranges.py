"""Ranges, carried states and seeds on the command line."""

from pathlib import Path

import numpy as np
import pytest
from exported_models import OPEN_MODELS, classifier, passing_through, weights
from helpers import PHOTO
from onnx_models import loaded, model, node, run_oracle, saved
from shared_data import assert_close

import lite


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, each in OPEN_MODELS.items():
        saved(each.proto, Path(f"{name}.onnx"))


def test_a_ranged_file_runs_at_any_shape_in_range(cli):
    ran = cli("export", "ranged.onnx", "--input_shape=1..3,2,2..13/2,2..40", "--output=m.lite")
    assert "for 1..3x2x2..12/2x2..40" in ran.out
    np.save("x.npy", x := weights(3, 2, 6, 7))
    assert cli("run", "m.lite", "--input=x.npy", "--output=y.npy").status == 0
    assert_close(np.load("y.npy"), run_oracle(OPEN_MODELS["ranged"].proto, {"x": x})[0])
    report = cli("bench", "--model=m.lite", "--input_shape=1,2,4,9", "--repeats=2", "--json").json()
    assert report["results"][0]["inputs"] == {"x": [1, 2, 4, 9]}
    assert "exported for [1..3, 2, 2..12/2, 2..40]" in cli("inspect", "m.lite").out
    report = cli("inspect", "m.lite", "--input=x.npy", "--json").json()
    assert report["ranges"][0]["x"][2] == {"least": 2, "most": 12, "step": 2}
    assert report["outputs"][0]["shape"] == [3, 9, 2]
    cli("run", "m.lite", "--input_shape=1,2,4,41").assert_refused("exported for 2..40")


def test_a_photo_is_resized_within_the_ranges(cli):
    loaded(classifier()).save("m.lite", {"x": (1, 3, range(8, 65), range(8, 65))})
    report = cli("run", "m.lite", f"--input={PHOTO}", "--resize=20,30", "--json").json()
    assert report["outputs"][0]["shape"] == [1, 8, 10, 15]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run counting.onnx --input_shape=1..4,3", "a run has one shape"),
        ("inspect counting.onnx --input_shape=1..4,3", "a run has one shape"),
        ("bench --model=counting.onnx --input_shape=1..4,3", "a run has one shape"),
        ("compare --model=counting.onnx --input_shape=1..4,3", "a run has one shape"),
        ("device run counting.onnx --runner=qemu --input_shape=1..4,3", "needs an --input"),
        ("export counting.onnx --output=m.lite --input_shape=4..1,3", "4..1 must rise"),
        ("export counting.onnx --output=m.lite --input_shape=1..4/0,3", "must rise"),
        ("export counting.onnx --output=m.lite --input_shape=1..,3", "'1..' is not like"),
        ("export caching.onnx --output=m.lite --carry=present", "OUTPUT:INPUT"),
        ("export caching.onnx --output=m.lite --carry=next:past", "no output 'next'"),
        ("export caching.onnx --output=m.lite --carry=present:old", "no input 'old'"),
        ("export caching.onnx --output=m.lite --carry=y:x --carry=y:past", "'y' twice"),
    ],
)
def test_refusals(cli, command, message):
    cli(*command.split()).assert_refused(message)


def test_carried_names_may_hold_colons(cli):
    x = weights(2)
    saved(passing_through(**{"a:0": x, "b:0": x}), Path("m.onnx"))
    cli("export", "m.onnx", "--carry=a:0':b:0", "--carry=b:0':a:0", "--output=m.lite")
    assert lite.load("m.lite").file.carry == {"a:0'": "b:0", "b:0'": "a:0"}


def test_a_carried_input_needs_no_file(cli):
    shapes = "--input_shape=past:2,0..20,3", "--input_shape=x:2,1..8,3"
    cli("export", "caching.onnx", *shapes, "--carry=present:past", "--output=m.lite")
    assert "carries 'present' to 'past'" in cli("inspect", "m.lite").out
    np.save("x.npy", weights(2, 5, 3))
    report = cli("inspect", "m.lite", "--input=x.npy", "--json").json()
    assert report["carry"] == {"present": "past"}
    assert [port["shape"] for port in report["inputs"]] == [[2, 0, 3], [2, 5, 3]]


def test_an_export_keeps_its_limits(cli):
    np.save("x.npy", np.ones((2, 3), "f4"))
    cli("export", "looping.onnx", "--input_shape=2,3", "--max_iterations=4", "--output=m.lite")
    cli("run", "m.lite", "--input=x.npy").assert_refused("4 iterations")
    counting = model(
        [node("Range", "start x step")], {"x": np.array(0)}, "y", {"start": 0, "step": 1}
    )
    cli("export", str(saved(counting, Path("m.onnx"))), "--capacity=9", "--output=m.lite")
    assert lite.load("m.lite").file.variants[0].outputs[0].shape == (9,)


@pytest.mark.parametrize(("value", "operator"), [(1, "Concat"), (-1, "Exp")])
def test_only_the_branch_that_ran_is_shown(cli, value, operator):
    OPEN_MODELS["branching"].save("m.lite")
    np.save("x.npy", np.full((4, 3), value, "f4"))
    steps = cli("inspect", "m.lite", "--input=x.npy", "--json").json()["steps"]
    assert {x for step in steps for x in step["operators"]} & {"Concat", "Exp"} == {operator}
    ran = cli("bench", "--model=m.lite", "--input=x.npy", "--profile", "--repeats=2")
    assert ran.status == 0 and operator in ran.out


def test_inspect_names_the_nodes_that_force_another_trace(cli):
    def retraces(*arguments):
        found = cli("inspect", *arguments, "--json").json()["retraces"]
        return [(each["operator"], each["reason"]) for each in found]

    saved(model([node("Add", "a b", name="sum")], {"a": ["n"], "b": ["m"]}), Path("m.onnx"))
    assert retraces("m.onnx", "--input_shape=5") == [("Add", "broadcasts")]
    assert (
        "traced again at sum (Add): it takes two" in cli("inspect", "m.onnx", "--input_shape=5").out
    )
    assert retraces("branching.onnx", "--input_shape=5,3") == [("If", "branches")]
    assert not retraces(
        str(saved(model([node("Exp", "x")], {"x": ["n"]}), Path("m.onnx"))), "--input_shape=5"
    )


def test_a_seed_fixes_the_random_numbers(cli):
    saved(model([node("RandomNormalLike", "x")], {"x": [6]}), Path("m.onnx"))
    first, again, other = (cli("run", "m.onnx", f"--seed={n}", "--json").out for n in (1, 1, 2))
    assert first == again != other
