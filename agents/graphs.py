"""Pictures of directed graphs in layers, from inputs on the left to outputs on the right."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import FancyArrowPatch

from ..core import Array

FILLS = {"input": "#c7e9c0", "node": "#e4e0f0", "output": "#fdd9a8"}
SWEEPS = 8
MAX_LABEL = 32
BENDS = (0.04, -0.04, 0.12, -0.12, 0.22, -0.22, 0.35, -0.35)

Point = tuple[float, float]


class Box(NamedTuple):
    label: str
    kind: Literal["input", "node", "output"] = "node"


class Arrow(NamedTuple):
    source: Hashable
    target: Hashable
    is_recurrent: bool = False
    """Whether it carries the last step's value. It is then dashed, and can point in any direction."""
    color: str = "#555555"
    width: float = 0.9


def lay_out(boxes: Mapping[Hashable, Box], arrows: Sequence[Arrow]) -> dict[Hashable, Point]:
    """Places from 0 to 1. Boxes must come in an order in which all but recurrent arrows point forwards."""
    sources, targets, neighbours = defaultdict(list), defaultdict(list), defaultdict(list)
    for arrow in arrows:
        neighbours[arrow.source].append(arrow.target)
        neighbours[arrow.target].append(arrow.source)
        if not arrow.is_recurrent:
            sources[arrow.target].append(arrow.source)
            targets[arrow.source].append(arrow.target)
    depths: dict[Hashable, int] = {}
    for key, box in boxes.items():
        depths[key] = 0 if box.kind == "input" else 1 + max((depths[s] for s in sources[key]), default=0)
    last = 1 + max((depths[key] for key, box in boxes.items() if box.kind != "output"), default=0)
    layers = defaultdict(list)
    for key, box in reversed(list(boxes.items())):
        # A node moves up to its first reader where that shortens more arrows than it stretches.
        if box.kind == "node" and len(targets[key]) >= len(sources[key]):
            depths[key] = min((depths[target] - 1 for target in targets[key]), default=depths[key])
        depths[key] = last if box.kind == "output" else depths[key]
        layers[depths[key]].insert(0, key)
    heights = dict.fromkeys(boxes, 0.5)
    for sweep in range(SWEEPS):
        for depth in sorted(layers, reverse=bool(sweep % 2)):
            wanted = {
                key: np.mean([heights[other] for other in neighbours[key] or [key]]) for key in layers[depth]
            }
            layers[depth].sort(key=wanted.__getitem__)
            heights.update({key: (row + 0.5) / len(wanted) for row, key in enumerate(layers[depth])})
    columns = {depth: (index + 0.5) / len(layers) for index, depth in enumerate(sorted(layers))}
    return {key: (columns[depths[key]], 1 - heights[key]) for key in boxes}


def draw_graph(axes: Any, boxes: Mapping[Hashable, Box], arrows: Sequence[Arrow]) -> None:
    places = lay_out(boxes, arrows)
    labels = {key: _shortened(box.label) for key, box in boxes.items()}
    size, patches = _font_size(axes, places, labels), {}
    for key, box in boxes.items():
        frame = {
            "boxstyle": "round,pad=0.35",
            "facecolor": FILLS[box.kind],
            "edgecolor": "#666666",
            "lw": 0.6,
        }
        style = {"ha": "center", "va": "center", "fontsize": size, "parse_math": False, "zorder": 2}
        patches[key] = axes.text(*places[key], labels[key], bbox=frame, **style)
    axes.add_artist(_Links(patches, arrows))
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.axis("off")


class _Links(Artist):
    """The arrows. Where the boxes' sides are is known only when the figure is drawn."""

    def __init__(self, texts: Mapping[Hashable, Any], arrows: Sequence[Arrow]) -> None:
        super().__init__()
        self._texts, self._arrows = texts, arrows
        self.set(in_layout=False, zorder=1)

    def draw(self, renderer: Any) -> None:
        frames = {}
        for key, text in self._texts.items():
            text.update_bbox_position_size(renderer)
            frames[key] = text.get_bbox_patch().get_window_extent(renderer)
        obstacles = np.array([frame.padded(renderer.points_to_pixels(2)) for frame in frames.values()])
        for arrow in self._arrows:
            *ends, bend = _route(frames[arrow.source], frames[arrow.target], obstacles)
            line = {"color": arrow.color, "lw": arrow.width, "ls": (0, (3, 2)) if arrow.is_recurrent else "-"}
            patch = FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=9, shrinkA=0, shrinkB=0, **line)
            patch.set_connectionstyle("arc3", rad=bend)
            patch.draw(renderer)


def _route(source: Any, target: Any, obstacles: Array) -> tuple[Point, Point, float]:
    """An arrow's start, end and bend. One that points forwards bends to miss the boxes in between."""
    start, end = (source.x1, source.intervaly.mean()), (target.x0, target.intervaly.mean())
    if source is target:
        middle, half = source.intervalx.mean(), source.width / 6
        return (middle + half, source.y1), (middle - half, source.y1), 1.6
    if source.x0 < target.x1 and target.x0 < source.x1:
        return start, (target.x1, end[1]), 0.3 if start[1] < end[1] else -0.3
    if source.x0 > target.x0:
        return (source.x0, source.y1), (target.x1, target.y1), 0.15
    obstacles = obstacles[(source.x1 < obstacles[:, 0, 0]) & (obstacles[:, 1, 0] < target.x0)]
    along, span = np.linspace(0.05, 0.95, 32)[:, None, None], np.subtract(end, start)

    def hidden(bend: float) -> int:
        points = start + along * span + 2 * bend * along * (1 - along) * (span[1], -span[0])
        return int(((obstacles[:, 0] < points) & (points < obstacles[:, 1])).all(axis=2).sum())

    return start, end, min(BENDS, key=hidden)


def _shortened(label: str) -> str:
    return "\n".join(
        line if len(line) <= MAX_LABEL else line[: MAX_LABEL - 3] + "..." for line in label.split("\n")
    )


def _font_size(axes: Any, places: Mapping[Hashable, Point], labels: Mapping[Hashable, str]) -> float:
    """The largest at which the boxes of neighbouring layers and rows stay apart."""
    width, height = axes.figure.bbox.size * 72 / axes.figure.dpi
    lines, letters = defaultdict(float), 1
    for key, label in labels.items():
        lines[places[key][0]] += 1.25 * (label.count("\n") + 1) + 1.1
        letters = max(letters, *map(len, label.split("\n")))
    fitting = min(0.9 * height / max(lines.values()), width / len(lines) / (0.58 * letters + 2.5))
    return float(np.clip(fitting, 3, 11))
