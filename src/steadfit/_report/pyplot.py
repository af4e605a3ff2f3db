"""Drawing charts with matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from steadfit._report.chart import Axis, Bars, Chart
from steadfit._report.heat_maps import HeatMap
from steadfit._report.wording import shortened

OURS, OTHER, GREY = "#1760b5", "#b4560b", "#7d8896"
STYLES: dict[str, dict[str, Any]] = {
    "ours": {"color": OURS, "linewidth": 2},
    "other": {"color": OTHER, "linestyle": "--"},
    "guide": {"color": GREY, "linewidth": 0.9},
    "mark": {"color": "black", "marker": "o", "linestyle": ""},
    "dots": {"color": OURS, "marker": ".", "linestyle": "", "alpha": 0.45},
    "band": {"color": OURS, "linewidth": 0, "alpha": 0.2},
    "rows": {"color": GREY, "linewidth": 0, "alpha": 0.3},
}
TONES = [OURS, OTHER, "#17703a", "#8a3fb0", "#a51d24", "#596574"]
DASHES = ["-", "--", ":", "-."]
MOST_ACROSS = 3


def draw(panels: Sequence[Chart | Bars | HeatMap]) -> Figure:
    across = min(len(panels), MOST_ACROSS)
    rows = [panels[start : start + across] for start in range(0, len(panels), across)]
    heights = [max(3.0, *(1 + 0.24 * len(getattr(p, "names", ())) for p in row)) for row in rows]
    figure = pyplot.figure(figsize=(max(4.4 * across, 6.4), sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(rows), across, height_ratios=heights)
    for at, panel in enumerate(panels):
        axes = figure.add_subplot(grid[at])
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(_literal(panel.title, 48), loc="left", fontsize="medium", weight="bold")
        if isinstance(panel, HeatMap):
            _heat_map(axes, panel)
        else:
            _chart(axes, panel) if isinstance(panel, Chart) else _bars(axes, panel)
        _scale(axes, "x", panel.x)
    return figure


def _chart(axes: Axes, chart: Chart) -> None:
    for style, x, y, name, tone in chart.series:
        look = dict(STYLES[style])
        if tone:
            look.update(color=TONES[tone % 6], linestyle=DASHES[tone % 4])
        if style in ("band", "rows"):
            frame = axes.get_xaxis_transform() if style == "rows" else axes.transData
            axes.fill(x, y, transform=frame, **look)
        else:
            axes.plot(x, y, label=_literal(name, 48), **look)
    if any(series.name for series in chart.series):
        axes.legend(frameon=False)
    _scale(axes, "y", chart.y)


def _heat_map(axes: Axes, heat: HeatMap) -> None:
    colours = LinearSegmentedColormap.from_list("signed", [OURS, "white", OTHER])
    frame = heat.x.low, heat.x.high, heat.y.low, heat.y.high
    scale: dict[str, Any] = {"vmin": -heat.limit, "vmax": heat.limit, "aspect": "auto"}
    pyplot.colorbar(axes.imshow(heat.tiles, colours, origin="lower", extent=frame, **scale))
    x, y, share = np.reshape(heat.dots, (-1, 3)).T
    axes.scatter(x, y, 1 + 60 * share, "black", alpha=0.55, linewidths=0, clip_on=False)
    _scale(axes, "y", heat.y)


def _bars(axes: Axes, bars: Bars) -> None:
    places = np.arange(len(bars.names))
    axes.axvline(0, **STYLES["guide"])
    if bars.intervals is None:
        axes.barh(places, bars.values.clip(bars.x.low, bars.x.high), color=OURS)
    else:
        axes.hlines(places, *bars.intervals.T, color=OURS)
        axes.plot(bars.values, places, "o", color=OURS)
    axes.set_yticks(places, [_literal(name, 30) for name in bars.names])
    axes.set_ylim(len(places) - 0.4, -0.6)


def _scale(axes: Axes, which: str, axis: Axis) -> None:
    line, margin = getattr(axes, f"{which}axis"), 0.02 * (axis.high - axis.low)
    line.set_ticks(list(axis.ticks), [_literal(tick, 48) for tick in axis.ticks.values()])
    line.set_label_text(_literal(axis.label, 48))
    axes.set(**{f"{which}lim": (axis.low - margin, axis.high + margin)})


def _literal(text: str, longest: int) -> str:
    """matplotlib would typeset whatever stands between two dollar signs."""
    return shortened(text, longest).replace("$", r"\$")
