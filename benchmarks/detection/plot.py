"""Runs and calls to confirmation, side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_COLOURS = ("#0072b2", "#e69f00", "#999999")


class Bar(NamedTuple):
    mean: float
    margin: float  # 95%

    def __format__(self, spec: str) -> str:
        return f"{self.mean:{spec or '.1f'}} ± {self.margin:{spec or '.1f'}}"

    def __str__(self) -> str:
        return format(self)


def plot(bars: Mapping[str, Mapping[str, tuple[Bar, Bar]]], path: Path) -> None:
    """`bars` holds runs and calls, by change and then by method."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for index, (panel, title) in enumerate(zip(panels, ("runs (a miss counts as 31)", "calls"), strict=True)):
        for place, (method, colour) in enumerate(zip(next(iter(bars.values())), _COLOURS, strict=True)):
            means, margins = zip(*(methods[method][index] for methods in bars.values()), strict=True)
            rows = [row + 0.27 * (place - 1) for row in range(len(bars))]
            panel.barh(rows, means, 0.25, xerr=margins, color=colour, label=method, error_kw={"linewidth": 0.8})
        panel.set_xlabel(f"Mean {title}")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(bars)), list(bars))
    panels[0].invert_yaxis()
    figure.suptitle("From a change to its alarm, at 0.1 false alarms a year")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "driftd"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
