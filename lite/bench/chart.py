"""Bar charts of results."""

import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lite.core.errors import LiteError, LiteValueError
from lite.core.files import replacing

_FORMATS = ("svg", "png", "pdf")
_STYLE: Any = {
    "font.size": 9,
    "svg.fonttype": "none",  # text stays text, which keeps the file small
    "svg.hashsalt": "lite",  # equal results give equal files
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # Okabe and Ito's
_PANEL_INCHES, _BAR_INCHES, _MARGIN_INCHES = 4.6, 0.105, 1.1


class Panel(NamedTuple):
    title: str
    axis: str
    bars: Mapping[str, Mapping[str, float]]
    """For each row, the value of each series."""
    mark: float | None = None
    """Where to draw a line across the bars."""

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.bars.values() for name in row))


def require_drawable(path: str | Path) -> str:
    """Returns the format."""
    if (suffix := Path(path).suffix.lower()[1:]) not in _FORMATS:
        raise LiteValueError(f"a chart's name must end in .svg, .png or .pdf, unlike {path}")
    if not importlib.util.find_spec("matplotlib"):
        raise LiteError("drawing needs the extra `plot`: install lite-runtime[plot]")
    return suffix


def _draw_panel(axes: Any, panel: Panel) -> None:
    series = panel.series
    thickness = 1 / (len(series) + 1)
    for number, name in enumerate(series):
        shift = (number - (len(series) - 1) / 2) * thickness
        found = {i + shift: row[name] for i, row in enumerate(panel.bars.values()) if name in row}
        colour = _COLOURS[number % len(_COLOURS)]
        bars = axes.barh(list(found), list(found.values()), thickness, label=name, color=colour)
        axes.bar_label(bars, fmt="%.3g", padding=2, fontsize=7)
    if panel.mark is not None:
        axes.axvline(panel.mark, color="0.35", linewidth=0.8, linestyle="--", zorder=0)
    axes.set_yticks(range(len(panel.bars)), list(panel.bars))
    axes.set(xlabel=panel.axis, ylim=(len(panel.bars) - 0.5, -0.5))
    axes.tick_params(left=False)
    axes.margins(x=0.12)
    axes.set_title(panel.title, loc="left", pad=20)
    if len(series) > 1:
        place = {
            "loc": "lower left",
            "bbox_to_anchor": (0, 1),
            "borderaxespad": 0,
            "borderpad": 0.2,
        }
        axes.legend(ncols=len(series), frameon=False, handlelength=1, columnspacing=1, **place)


def draw(path: str | Path, title: str, panels: Sequence[Panel]) -> None:
    """The panels stand side by side."""
    file_format = require_drawable(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    height = max(len(panel.bars) * (len(panel.series) + 1) for panel in panels) * _BAR_INCHES
    with rc_context(_STYLE), replacing(path) as file:
        figure = Figure((_PANEL_INCHES * len(panels), height + _MARGIN_INCHES))
        grid = figure.add_gridspec(1, len(panels), wspace=0.45)
        for number, panel in enumerate(panels):
            _draw_panel(figure.add_subplot(grid[number]), panel)
        figure.axes[0].annotate(
            title, (0, 1), (0, 38), "axes fraction", "offset points", fontsize=11, weight="bold"
        )
        undated = {"Date": None} if file_format == "svg" else {}
        figure.savefig(file, format=file_format, dpi=150, bbox_inches="tight", metadata=undated)
