"""Cartesian programs as the thesis and the authors' program define them, in plain numpy.

Nothing here comes from the package but the functions' names. It reads genomes as they are stored in files.
"""

import math

import numpy as np


def clip(value):
    return np.clip(np.where(np.isnan(value), 0, value), -1, 1)


def idx(share, count):
    return min(max(math.ceil(abs(share) * count), 1), count) - 1


ELEMENTWISE = {
    "constant": (0, lambda x, y, p: p),
    "root": (1, lambda x, y, p: np.sqrt(np.abs(x))),
    "square": (1, lambda x, y, p: x**2),
    "power_p": (1, lambda x, y, p: np.abs(x) ** abs(p)),
    "power_p1": (1, lambda x, y, p: np.abs(x) ** (p + 1)),
    "expx": (1, lambda x, y, p: np.expm1(x) / math.expm1(1)),
    "sine": (1, lambda x, y, p: np.sin(x)),
    "cosine": (1, lambda x, y, p: np.cos(x)),
    "scale": (1, lambda x, y, p: p * x),
    "sign": (1, lambda x, y, p: clip(1 / (x + 0))),
    "inverse": (1, lambda x, y, p: 1 / (x + 0)),
    "absolute": (1, lambda x, y, p: np.abs(x)),
    "arccos": (1, lambda x, y, p: np.arccos(x) / math.pi),
    "arcsin": (1, lambda x, y, p: 2 * np.arcsin(x) / math.pi),
    "arctan": (1, lambda x, y, p: 4 * np.arctan(x) / math.pi),
    "nearest": (1, lambda x, y, p: np.round(x)),
    "round_up": (1, lambda x, y, p: np.ceil(x)),
    "round_down": (1, lambda x, y, p: np.floor(x)),
    "power": (2, lambda x, y, p: np.abs(x) ** np.abs(y)),
    "norm": (2, lambda x, y, p: np.sqrt((x**2 + y**2) / 2)),
    "average": (2, lambda x, y, p: (x + y) / 2),
    "distance": (2, lambda x, y, p: np.abs(x - y) / 2),
    "multiply": (2, lambda x, y, p: x * y),
    "greater": (2, lambda x, y, p: x > y),
    "less": (2, lambda x, y, p: x < y),
    "at_least": (2, lambda x, y, p: x >= y),
    "minimum": (2, lambda x, y, p: np.minimum(x, y)),
    "maximum": (2, lambda x, y, p: np.maximum(x, y)),
    "add": (2, lambda x, y, p: clip(x + y)),
    "subtract": (2, lambda x, y, p: clip(x - y)),
    "divide": (2, lambda x, y, p: clip(x / (y + 0))),
    "add_scaled": (2, lambda x, y, p: clip(x + p * y)),
    "shift": (1, lambda x, y, p: clip(x + p)),
    "amplify": (1, lambda x, y, p: clip(8 * p * x)),
    "sawtooth": (1, lambda x, y, p: (x + p**3 + 1) % 2 - 1),
}


def mean(x):
    return np.mean(x, dtype=np.float64)


def place(x, number):
    return idx((float(number) + 1) / 2, x.size)


def standard_moment(x, order):
    deviations = x - mean(x)
    squares = deviations * deviations
    return mean(squares * (deviations if order == 3 else squares)) / mean(squares) ** (order / 2)


def between(x, y, p):
    low, high = sorted((place(x, mean(y)), place(x, p)))
    return 0 if low == high else x.ravel()[low : high + 1]


def spread(x, y, p):
    return np.full_like(y, mean(x)) if y.ndim else np.full_like(x, y) if x.ndim else x


def peak(x):
    """The middle of the largest elements, down and across, where the outer sixteenths do not count."""
    x = np.atleast_2d(x)
    places = np.indices(x.shape).transpose(1, 2, 0)
    margins = np.array(x.shape) // 16
    inside = ((places >= margins) & (places < x.shape - margins)).all(axis=2)
    return (places[inside & (x == x[inside].max())].mean(axis=0) + 0.5) / x.shape * 2 - 1


WIRES = {
    "peak_down": (1, lambda x, y, p: peak(x)[0]),
    "peak_across": (1, lambda x, y, p: peak(x)[1]),
    "gap_down": (1, lambda x, y, p: 2 * (peak(x) - peak(-x))[0]),
    "gap_across": (1, lambda x, y, p: 2 * (peak(x) - peak(-x))[1]),
    "skew": (1, lambda x, y, p: standard_moment(x, 3)),
    "kurtosis": (1, lambda x, y, p: standard_moment(x, 4) - 3),
    "mean": (1, lambda x, y, p: mean(x)),
    "summed": (1, lambda x, y, p: x.sum(dtype=np.float64)),
    "largest": (1, lambda x, y, p: x.max()),
    "smallest": (1, lambda x, y, p: x.min()),
    "span": (1, lambda x, y, p: x.max() - x.min() - 1),
    "before": (1, lambda x, y, p: x.ravel()[: place(x, p) + 1] if x.size > 1 else x),
    "after": (1, lambda x, y, p: x.ravel()[place(x, p) :] if x.size > 1 else x),
    "between": (2, between),
    "index_y": (2, lambda x, y, p: x.flat[place(x, mean(y))]),
    "index_p": (1, lambda x, y, p: x.flat[place(x, p)]),
    "flatten": (1, lambda x, y, p: x.ravel()),
    "reverse": (1, lambda x, y, p: x.ravel()[::-1]),
    "first": (1, lambda x, y, p: x.flat[0]),
    "final": (1, lambda x, y, p: x.flat[-1]),
    "differences": (1, lambda x, y, p: np.diff(x.ravel())),
    "mean_difference": (1, lambda x, y, p: mean(np.diff(x.ravel())) if x.size > 1 else 0),
    "rotate": (1, lambda x, y, p: np.roll(x, math.ceil(p), -1)),
    "transpose": (1, lambda x, y, p: x.T if x.ndim == 2 else x[:, None]),
}
OTHERS = {
    "deviation": (1, lambda x, y, p: x.std(ddof=1, dtype=np.float64) if x.size > 1 else 0),
    "push_back": (2, lambda x, y, p: np.concatenate([x.ravel(), y.ravel()])),
    "push_front": (2, lambda x, y, p: np.concatenate([y.ravel(), x.ravel()])),
    "spread": (2, spread),
    "as_array": (1, lambda x, y, p: np.atleast_1d(x)),
    "same_x": (1, lambda x, y, p: x),
    "same_y": (2, lambda x, y, p: y),
    "fill_p": (1, lambda x, y, p: np.full_like(x, p)),
    "zeros": (1, lambda x, y, p: np.zeros_like(x)),
    "ones": (1, lambda x, y, p: np.ones_like(x)),
}
RULES = ELEMENTWISE | WIRES | OTHERS


def paired(x, y):
    if x.ndim == 0 or y.ndim == 0:
        return x, y
    if x.ndim == y.ndim:
        block = tuple(map(slice, np.minimum(x.shape, y.shape)))
        return x[block], y[block]
    count = min(x.shape[-1], y.shape[-1])
    return x.ravel()[:count], y.ravel()[:count]


@np.errstate(all="ignore")
def node_value(name, x, y, p, weight, longest):
    arity, rule = RULES[name]
    if name in ELEMENTWISE and arity == 2:
        x, y = paired(x, y)
    result = np.asarray(x if name in WIRES and x.ndim == 0 else rule(x, y, p), np.float32)
    if result.size > longest:
        result = result.ravel()[:longest]
    return clip(result * weight) if result.size else np.float32(0)


class PlainProgram:
    """With `by_arity`, it skips the nodes that are reached only through sources that a function ignores."""

    def __init__(self, family, stored, inputs, longest=1, by_arity=True):
        nodes, r, self.longest = np.array(stored["nodes"]), family.recurrency, longest
        count, start = inputs + len(nodes), getattr(family, "input_start", 0.0)
        if stored["inputs"]:
            nodes = nodes[np.argsort(nodes[:, 4], kind="stable")] if len(nodes) else np.zeros((0, 5))
            places = np.concatenate([np.sort(start * np.array(stored["inputs"])), nodes[:, 4]])
            self.outputs = [int(np.abs(places - gene).argmin()) for gene in stored["outputs"]]
        else:
            places = np.arange(1, count + 1) / count
            self.outputs = [idx(gene, count) for gene in stored["outputs"]]
        self.nodes = {}
        for item, (x, y, function, c, *_) in enumerate(nodes.tolist(), inputs):
            reach, allowed = places[item] + r * (1 - places[item]), places if r else places[:item]
            x, y = (int(np.abs(allowed - (start + gene * (reach - start))).argmin()) for gene in (x, y))
            name, p = family.functions[idx(function, len(family.functions))], np.float32(2 * c - 1)
            x, weight = (item, 1) if name == "sawtooth" else (x, p if family.weights else 1)
            self.nodes[item] = name, (x, y), p, weight
        self.by_arity = by_arity
        self.active = sorted(self.ancestors(self.outputs))
        self.values = [np.float32(0)] * count

    def ancestors(self, items):
        found, waiting = set(), list(items)
        while waiting:
            if (item := waiting.pop()) in self.nodes and item not in found:
                name, sources, *_ = self.nodes[item]
                found.add(item)
                read = sources[1:] if name == "same_y" else sources[: RULES[name][0]]
                waiting += read if self.by_arity else sources
        return found

    def __call__(self, inputs):
        self.values[: len(inputs)] = inputs
        for item in self.active:
            name, (x, y), p, weight = self.nodes[item]
            self.values[item] = node_value(name, self.values[x], self.values[y], p, weight, self.longest)
        return np.array([mean(self.values[item]) for item in self.outputs], np.float32)


def planes(image):
    return [image[..., plane] * np.float32(1 / 256) for plane in range(image.shape[2])]
