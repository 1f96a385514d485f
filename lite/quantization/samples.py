"""The feeds that calibration sees. Files are read again for each pass, so any number fit."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lite.compiler.feeds import checked_feeds
from lite.core.errors import LiteError, LiteTypeError, LiteValueError
from lite.formats.arrays import as_declared, is_archive, is_array_file, read_archive, read_array
from lite.formats.photos import Preprocessing, photo_tensor, read_photo
from lite.model import Model, parts_of
from lite.ops.checks import require

Source = str | os.PathLike[str] | np.ndarray | Mapping[str, Any]
Progress = Callable[[Sequence[Any], str], Iterable[Any]]


def _files_in(folder: Path) -> list[Path]:
    """Notes, labels and the hidden files that desktops leave are passed over."""
    photos = (key for key, name in Image.registered_extensions().items() if name in Image.OPEN)
    suffixes = {".npy", ".npz", *photos}
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def _listed(samples: Source | Iterable[Source]) -> list[Source]:
    if isinstance(samples, str | os.PathLike):
        path = Path(samples)
        require(path.exists(), f"cannot read {path}: there is no such file or folder")
        files = _files_in(path) if path.is_dir() else [path]
        require(files, f"{path} holds no photos, .npy or .npz files")
        return [*files]
    if isinstance(samples, np.ndarray | Mapping):
        return [samples]
    if not isinstance(samples, Iterable):
        raise LiteTypeError(f"samples must be a folder or a list, not {type(samples).__name__}")
    sources = list(samples)
    require(sources, "there are no samples")
    return sources


class Samples:
    def __init__(
        self, samples: Source | Iterable[Source], model: Model, how: Preprocessing
    ) -> None:
        self._sources, self._how = _listed(samples), how
        self._graph, self._ports = parts_of(model)[0], {port.name: port for port in model.inputs}

    def __len__(self) -> int:
        return len(self._sources)

    def _read(self, file: str | os.PathLike[str]) -> dict[str, np.ndarray]:
        ports = self._ports
        if is_archive(file):
            arrays = read_archive(file)
            if len(arrays) == len(ports) and not arrays.keys() & ports.keys():
                arrays = dict(zip(ports, arrays.values(), strict=True))
            return {
                key: as_declared(x, ports[key]) if key in ports else x for key, x in arrays.items()
            }
        require(len(ports) == 1, f"the inputs {list(ports)} need a .npz file that has them all")
        [port] = ports.values()
        if is_array_file(file):
            return {port.name: as_declared(read_array(file), port)}
        return {port.name: photo_tensor(read_photo(file), port, self._how)}

    def __getitem__(self, number: int) -> dict[str, Any]:
        source = self._sources[number]
        try:
            feeds = self._read(source) if isinstance(source, str | os.PathLike) else source
            return checked_feeds(self._graph, feeds)
        except (LiteError, OSError) as error:
            raise LiteValueError(f"{self.name_of(number)}: {error}") from None

    def run(
        self, model: Model, number: int, outputs: Iterable[str] | None = None
    ) -> dict[str, Any]:
        feeds = self[number]
        try:
            return model.run(feeds, outputs)
        except LiteError as error:
            shapes = [np.shape(x) for x in feeds.values()]
            raise LiteValueError(
                f"the model cannot run {self.name_of(number)}, of shapes {shapes}; "
                f"`resize` or --resize sets a photo's: {error}"
            ) from None

    def name_of(self, number: int) -> str:
        source = self._sources[number]
        return f"sample {source if isinstance(source, str | os.PathLike) else number}"
