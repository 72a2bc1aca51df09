"""The model of axon guidance in plain float64, on the whole grid, with scipy's interpolation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

from evolarium.envs.axons.tissue import INPUT, NO_SOMA, OUTPUT, positions

FACE_UP, FACE_DOWN, MOVE, REST, BRANCH, PRUNE = range(6)


@dataclass
class Cone:
    neuron: int
    position: np.ndarray
    heading: np.ndarray
    target: int = -1
    idle: int = 0


class PlainField:
    def __init__(self, task, glia):
        self.task, side = task, task.grid_points
        points = np.indices((side,) * 3).reshape(3, -1).T[:, ::-1] / (side - 1)
        self.reach = np.exp(-task.falloff * cdist(points, glia))
        self.grid = np.full((side, side, side, 4), task.start_level)

    def advance(self, emissions):
        supply = (self.reach @ emissions).reshape(self.grid.shape) / self.task.diffusion_ms
        self.grid = np.clip(self.grid + 5 * (supply - self.grid / self.task.absorption_ms), 0, 1)

    def levels(self, places, grid=None):
        grid, at = (
            self.grid if grid is None else grid,
            np.reshape(places, (-1, 3)).T[::-1] * (len(self.grid) - 1),
        )
        return np.column_stack([map_coordinates(grid[..., m], at, order=1, mode="nearest") for m in range(4)])

    def gradients(self, places):
        """By place, morphogen and axis."""
        slopes = np.gradient(self.grid, 1 / (len(self.grid) - 1), axis=(2, 1, 0))
        return np.stack([self.levels(places, slope) for slope in slopes], axis=-1)


class PlainTissue:
    """It copies the layout of an env that has just been reset. `cones` are in the order of their birth."""

    def __init__(self, task, tissue):
        self.task, self.somata, self.kinds = (
            task,
            positions(tissue.somata[0]),
            tissue.somata[0]["kind"].copy(),
        )
        self.field = PlainField(task, self.somata)
        self.cones = [
            Cone(int(cone["neuron"]), positions(cone), heading_of(cone))
            for cone in tissue.cones[0]
            if cone["neuron"] >= 0
        ]
        self.potential, self.conductance = np.full(len(self.somata), -70.0), np.zeros(len(self.somata))
        self.spiked = np.zeros(len(self.somata), bool)

    def synapses(self):
        return [(cone.neuron, cone.target) for cone in self.cones if cone.target >= 0]

    def cone_counts(self):
        return np.bincount([cone.neuron for cone in self.cones], minlength=len(self.somata))

    def fire(self, stimuli):
        sources, targets = np.array(self.synapses(), int).reshape(-1, 2).T
        self.spiked[:] = False
        for millisecond in range(5):
            self.potential += 20.0 * (stimuli >> millisecond & 1)
            self.potential += (
                -70 - self.potential - self.conductance * self.potential
            ) / self.task.membrane_ms
            spikes = self.potential > -55
            self.potential[spikes] = -70
            self.conductance *= 1 - 1 / self.task.conductance_ms
            np.add.at(self.conductance, targets, spikes[sources])
            self.spiked |= spikes

    def grow(self, actions):
        """`actions` has a row for each cone."""
        task, counts, kept, born, acted = self.task, self.cone_counts(), [], [], []
        gradients = self.field.gradients([cone.position for cone in self.cones])
        for cone, action, gradient in zip(self.cones, actions, gradients, strict=True):
            if cone.idle:
                cone.idle -= 1
                kept.append(cone)
                continue
            allowed = [True] * 4 + [counts[cone.neuron] < task.max_branches, counts[cone.neuron] > 1]
            choice = np.where(allowed[: len(action) - 10], action[10:], -np.inf).argmax()
            slope, (go, hold) = gradient[action[4:8].argmax()], action[8:10]
            if choice == PRUNE:
                counts[cone.neuron] -= 1
                continue
            if choice == BRANCH:
                counts[cone.neuron] += 1
                born.append(replace(cone, target=-1, idle=int(np.ceil(task.duplication_ms / 5))))
            elif choice == MOVE and cone.target < 0 and go > 0:
                step = 5 / task.movement_ms * go / (go + hold)
                cone.position = np.clip(cone.position + step * cone.heading, 0, 1)
            elif choice in (FACE_UP, FACE_DOWN) and np.linalg.norm(slope) >= 1e-12:
                cone.heading = slope / np.linalg.norm(slope) * (1 if choice == FACE_UP else -1)
            kept.append(cone)
            acted.append(cone)
        self.cones = kept + born
        self._bind([cone for cone in acted if cone.target < 0])

    def _bind(self, seekers):
        synapses = set(self.synapses())
        inputs = np.bincount([target for _, target in synapses], minlength=len(self.somata))
        accepts = (self.kinds != INPUT) & (self.kinds != NO_SOMA)
        for cone in seekers:
            distances = np.linalg.norm(self.somata - cone.position, axis=1)
            eligible = accepts & (inputs < self.task.max_inputs) & (distances <= self.task.synapse_distance)
            near = np.flatnonzero(eligible & (self.somata[:, 2] >= self.somata[cone.neuron, 2])).tolist()
            if free := [
                other for other in near if other != cone.neuron and (cone.neuron, other) not in synapses
            ]:
                cone.target = min(free, key=lambda other: distances[other])
                synapses.add((cone.neuron, cone.target))
                inputs[cone.target] += 1

    def seen_by_glia(self):
        potential = np.where(self.spiked, 1, np.clip((self.potential + 70) / 15, 0, 1))
        return np.column_stack([self.somata, self.field.levels(self.somata), potential, self.kinds / OUTPUT])


def heading_of(cones):
    return np.stack([cones[f"heading_{axis}"] for axis in "xyz"], axis=-1)
