"""A program tree as an outline, with a line for each branch. Boxes in layers would be too small to read."""

from matplotlib.figure import SubFigure

from ..graphs import FILLS
from .listing import Run

MAX_RUNS = 25
LINE_LETTERS, INDENT_LETTERS = 104, 2
FONT_SIZE, LARGE_FONT_SIZE = 7, 10


def _label(words: list[str], letters: int) -> str:
    """As many instructions as fit. The last says how the branch ends, so it always stays."""
    *steps, last = words
    for kept in range(min(len(steps), letters), -1, -1):
        rest = [f"{len(steps) - kept} more"] * (kept < len(steps))
        if len(label := ", ".join([*steps[:kept], *rest, last])) <= letters:
            return label
    return last


def draw_tree(figure: SubFigure, runs: list[Run]) -> None:
    shown, axes = runs[:MAX_RUNS], figure.subplots()
    mothers = {run.parent for run in runs}
    lefts = [INDENT_LETTERS * run.depth for run in shown]
    labels = [_label(run.words, LINE_LETTERS - left) for run, left in zip(shown, lefts, strict=True)]
    widest = max(left + len(label) for left, label in zip(lefts, labels, strict=True))
    zoom = min(LINE_LETTERS / widest, MAX_RUNS / len(shown), LARGE_FONT_SIZE / FONT_SIZE)
    for line, run in enumerate(shown):
        if run.parent is not None:
            stem = lefts[run.parent] + 0.5
            axes.plot([stem, stem, lefts[line]], [run.parent, line, line], color="#555555", linewidth=0.8)
        box = {"facecolor": FILLS["node" if line in mothers else "output"], "linewidth": 0, "pad": 1}
        style = {"family": "monospace", "fontsize": zoom * FONT_SIZE, "va": "center", "bbox": box}
        axes.text(lefts[line], line, labels[line], in_layout=False, **style)
    part = f", the first {len(shown)} of {len(runs)} branches" if len(shown) < len(runs) else ""
    axes.set_title(f"the program tree{part}: SEQ and PAR divide a cell", loc="left", fontsize=10)
    axes.set(xlim=(-1, LINE_LETTERS / zoom), ylim=(MAX_RUNS / zoom - 0.5, -0.5))
    axes.set_axis_off()
