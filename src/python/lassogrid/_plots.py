"""What the plots share. matplotlib is imported only when one is drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LABELS = 10
# These two keep a plot legible, and its SVG under 1 MB, at any size.
_MOST_POINTS, _MOST_LINES = 200, 150
_LONGEST_NAME = 28
_LABEL_HEIGHT = 11  # points
_GREY = "0.75"
COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9", "k")  # C7 is grey


def axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError("plots need matplotlib: pip install 'lassogrid[plot]'") from error
        ax = pyplot.subplots(figsize=(7.5, 4.5), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def along(
    ax: "Axes", name: str, grid: NDArray[Any], needed: Sequence[int] = ()
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Sets up the axis, with the sparsest model at the left. Gives the rows to draw and their x."""
    from matplotlib.ticker import LogLocator, MaxNLocator

    rows = np.argsort(-grid if name == "λ" else grid, kind="stable")
    picks = np.linspace(0, len(rows) - 1, _MOST_POINTS).round().astype(int)
    rows = rows[np.isin(rows, [*rows[picks], *needed])]
    if name == "λ":
        if grid.min() > 0:
            ax.set_xscale("log")
            span = grid.max() / grid.min()
            decades = LogLocator(subs=(1,) if span > 500 else (1, 2, 5))
            ax.xaxis.set_major_locator(MaxNLocator(5) if 1 < span < 10 else decades)
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter("")
        elif grid.max() > 0:
            ax.set_xscale("symlog", linthresh=grid[grid > 0].min())
        ax.xaxis.set_inverted(True)
    ax.set_xlabel(name)
    ax.margins(x=0.01)
    return rows, grid[rows]


def _spread(wanted: NDArray[np.float64], step: float) -> NDArray[np.float64]:
    """Heights from 0 to 1, at least `step` apart and near the wanted ones, which rise."""
    offsets = step * np.arange(len(wanted))
    upwards = np.maximum.accumulate(wanted - offsets)
    downwards = np.minimum.accumulate((wanted - offsets)[::-1])[::-1]
    return np.asarray(np.clip((upwards + downwards) / 2, 0, 1 - offsets[-1]) + offsets)


def _name_lines(ax: "Axes", lines: Sequence[Any], names: Sequence[str]) -> None:
    """At the right, each joined to the end of its line."""
    low, high = ax.get_ylim()
    ends = np.array([line.get_ydata()[-1] for line in lines])
    order = np.argsort(ends)
    step = _LABEL_HEIGHT * ax.figure.dpi / 72 / ax.bbox.height
    for k, height in zip(order, _spread((ends[order] - low) / (high - low), step), strict=True):
        name, colour = " ".join(names[k].split()), lines[k].get_color()
        ax.annotate(
            name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…",
            (lines[k].get_xdata()[-1], ends[k]),
            (1.035, height),
            textcoords="axes fraction",
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.5, "relpos": (0, 0.5)},
            color=colour,
            fontsize=9,
            verticalalignment="center",
            parse_math=False,
            usetex=False,
        )


def draw_lines(ax: "Axes", x: NDArray[Any], values: Any, named: int) -> list[Any]:
    """Draws each column, and gives the lines of the first `named`, which are in colour."""
    marker = "o" if len(x) == 1 else ""
    if values.shape[1] > named:
        ax.plot(x, values[:, named:], color=_GREY, linewidth=0.6, marker=marker)
    return [
        ax.plot(x, column, color=COLOURS[k % len(COLOURS)], linewidth=1.5, marker=marker)[0]
        for k, column in enumerate(values.T[:named])
    ]


def leading(sizes: NDArray[Any], labels: int) -> NDArray[np.intp]:
    most = max(_arguments.count("labels", labels, least=0), _MOST_LINES)
    return np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]


def finish(
    ax: "Axes", lines: list[Any], names: Sequence[str], drawn: Any, active: int, unit: str
) -> "Axes":
    if lines:
        _name_lines(ax, lines, [names[j] for j in drawn[: len(lines)]])
    if active > len(drawn):
        ax.set_title(f"The leading {len(drawn)} of {active:,} {unit}", fontsize=9, loc="right")
    return ax
