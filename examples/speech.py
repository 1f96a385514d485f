"""Prints when someone speaks in a recording, with Silero VAD.

python examples/speech.py silero_vad.onnx talk.wav
"""

import argparse
import wave
from collections.abc import Iterator

import numpy as np

import lite

BEGINS, ENDS = 0.5, 0.35
"""Speech begins above the first probability and ends below the second."""
CHUNK_SECONDS = 0.032


def probabilities(model_path: str, samples: np.ndarray, rate: int) -> Iterator[float]:
    """One for each chunk. The model also hears the last eighth of the chunk before."""
    model, size = lite.load(model_path, constants={"sr": rate}), round(rate * CHUNK_SECONDS)
    padded = np.pad(samples, (size // 8, -samples.size % size))
    stream = model.stream(carry={"stateN": "state"})
    for start in range(0, samples.size, size):
        yield stream.run(padded[None, start : start + size // 8 + size])["output"].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="silero_vad.onnx, from the silero-vad package")
    parser.add_argument("recording", help="a 16-bit WAV file at 8 or 16 kHz")
    arguments = parser.parse_args()
    try:
        with wave.open(arguments.recording) as file:
            channels, width, rate, frames, *_ = file.getparams()
            data = file.readframes(frames)
    except (EOFError, OSError, wave.Error) as error:
        parser.error(f"cannot read {arguments.recording} as a WAV file: {error}")
    if width != 2 or rate not in (8000, 16000):
        parser.error(
            f"the recording must have 16 bits at 8 or 16 kHz, not {8 * width} at {rate} Hz"
        )
    whole_frames = np.frombuffer(data, np.int16, len(data) // (2 * channels) * channels)
    samples = whole_frames.reshape(-1, channels).mean(1, np.float32) / 32768

    began = None
    for number, speech in enumerate([*probabilities(arguments.model, samples, rate), 0.0]):
        if began is None and speech > BEGINS:
            began = number
        elif began is not None and speech < ENDS:
            print(f"{began * CHUNK_SECONDS:7.2f} s to {number * CHUNK_SECONDS:7.2f} s")
            began = None


if __name__ == "__main__":
    main()
