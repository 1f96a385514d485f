import sys

import numpy as np
from helpers import PHOTO, ROOT, run_program
from PIL import Image
from shared_data import model_path, shared


def run_example(name, *arguments):
    ran = run_program(sys.executable, ROOT / "examples" / name, *arguments)
    assert ran.status == 0, ran.err
    return [line.split() for line in ran.out.splitlines()]


def test_classify_sees_an_egyptian_cat():
    lines = run_example("classify.py", model_path("resnet18"), PHOTO)
    assert (len(lines), lines[0][0]) == (5, "285")
    assert float(lines[0][1].rstrip("%")) > 50


def test_faces_are_boxed_in_the_photos_own_coordinates(tmp_path):
    with Image.open(shared("photos/astronaut.png")) as one:
        Image.fromarray(np.hstack([one, one])).save(twins := tmp_path / "twins.png")
    lines = run_example("faces.py", model_path("yunet_n"), twins, tmp_path / "boxed.png")
    boxes = sorted([int(x) for x in line[:4]] for line in lines)
    np.testing.assert_allclose(boxes, [[178, 62, 270, 178], [690, 62, 782, 178]], atol=12)
    with Image.open(tmp_path / "boxed.png") as boxed:
        assert boxed.getpixel(tuple(boxes[0][:2])) == (0, 255, 0)
