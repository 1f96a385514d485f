"""Picks the next token from its logits."""

import math

import numpy as np

from lite.core.arguments import as_integer
from lite.ops.checks import as_number, require


class Sampler:
    """A `temperature` of 0 takes the likeliest. `top_k` 0 and `top_p` 1 leave all in the draw."""

    def __init__(
        self, temperature: float = 0, top_k: int = 0, top_p: float = 1, seed: int | None = None
    ) -> None:
        self._temperature = as_number(temperature, "temperature")
        self._top_k, self._top_p = as_integer(top_k, "top_k"), as_number(top_p, "top_p")
        require(0 <= temperature < math.inf, f"temperature must be 0 or more, not {temperature}")
        require(top_k >= 0, f"top_k must be 0 or more, not {top_k}")
        require(0 < top_p <= 1, f"top_p must be above 0 and at most 1, not {top_p}")
        require(
            seed is None or as_integer(seed, "seed") >= 0, f"seed must be 0 or more, not {seed}"
        )
        self._random = np.random.default_rng(seed)

    def _nucleus(self, weights: np.ndarray) -> np.ndarray:
        """The places of the fewest weights that make up `top_p` of them all."""
        total = weights.sum()
        # All that lie below this add up to less than what is left out, and need no sorting.
        places = np.flatnonzero(weights >= total * (1 - self._top_p) / weights.size)
        places = places[np.argsort(-weights[places], kind="stable")]
        return places[: np.searchsorted(np.cumsum(weights[places]), total * self._top_p) + 1]

    def pick(self, logits: np.ndarray) -> int:
        best = int(logits.argmax())
        require(math.isfinite(logits[best]), f"the model gave a logit of {logits[best]}")
        if not self._temperature:
            return best
        tokens = np.arange(logits.size)
        if 0 < self._top_k < logits.size:
            tokens = np.sort(np.argpartition(logits, -self._top_k)[-self._top_k :])
        with np.errstate(over="ignore", under="ignore"):
            weights = np.exp((logits[tokens].astype(np.float64) - logits[best]) / self._temperature)
        if self._top_p < 1:
            kept = self._nucleus(weights)
            tokens, weights = tokens[kept], weights[kept]
        ends = np.cumsum(weights)
        return int(tokens[np.searchsorted(ends, self._random.random() * ends[-1], "right")])
