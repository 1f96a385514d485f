"""Random operators. They draw lite's numbers, not LiteRT's."""

import numpy as np

from lite.formats.tflite.table import spell_each, spelling
from lite.formats.tflite.translation import Translation
from lite.operators.element_types import ElementType


def draw(operator: str, t: Translation, shape: str) -> str:
    return t.add(operator, t.add("Expand", np.float32(0), shape))


spell_each(draw, RANDOM_UNIFORM="RandomUniformLike", RANDOM_STANDARD_NORMAL="RandomNormalLike")


@spelling("MULTINOMIAL")
def choose(t: Translation, logits: str, count: str) -> str:
    dtype = ElementType[t.dtype(t.outputs[0]).name]
    return t.add("Multinomial", logits, sample_size=t.integer(count), dtype=dtype)
