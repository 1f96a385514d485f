"""The twins of the steps that make random numbers."""

import numpy as np

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_HALF_BLOCK = 16


def draw(result: np.ndarray, input: np.ndarray, has_own_seed: bool) -> None:
    """Only C keeps the count of draws. This is the first one of the seed 0."""
    key = int(input.view(np.uint64)) if has_own_seed else 0
    for _ in range(2 + has_own_seed):  # SplitMix64
        key = (key + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            key = (key ^ key >> shift) * factor % 2**64
    result[...] = key


def threefry(key: int, counters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Threefry-2x32 with 20 rounds. Keys and counters have their first word in their low bits."""
    keys = [key % 2**32, key >> 32, key % 2**32 ^ key >> 32 ^ 0x1BD11BDA]
    first, second = (np.array(each, np.uint32) for each in (counters, counters >> 32))
    for group in range(6):
        first += keys[group % 3]
        second += (keys[(group + 1) % 3] + group) % 2**32
        for bits in _ROTATIONS[group % 2 * 4 :][:4] if group < 5 else ():
            first += second
            second[...] = (second << bits | second >> 32 - bits) ^ first
    return first, second


def random(
    result: np.ndarray, input: np.ndarray, is_normal: bool, gain: float, offset: float
) -> None:
    blocks = -(-result.size // (2 * _HALF_BLOCK))
    words = threefry(int(input), np.arange(blocks * _HALF_BLOCK).reshape(blocks, -1))
    halves = [(each >> 8) / 2**24 for each in words]
    if is_normal:
        radius, angle = np.sqrt(-2 * np.log(1 - halves[0])), halves[1] * np.pi / 2
        signs = [np.where(words[1] & bit, -1, 1) for bit in (1, 2)]
        halves = [radius * np.cos(angle) * signs[0], radius * np.sin(angle) * signs[1]]
    result[...] = np.hstack(halves).ravel()[: result.size] * gain + offset


def bisect(result: np.ndarray, input: np.ndarray, bounds: np.ndarray) -> None:
    for places, values, row in zip(result, input, bounds, strict=True):
        places[...] = np.searchsorted(row[:-1], values, "right")
