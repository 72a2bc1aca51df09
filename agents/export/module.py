"""The text of an exported module: the network, the policy around it, and what the two use."""

import textwrap
from collections.abc import Mapping
from string import Template
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ...core import Array, Description, Image
from ...core.retina import patch_edges
from ..readout import read_actions
from ..senses import sense
from ..wiring import WiredFamily
from .copying import comment, copied_source

LINE_LENGTH = 110


class Network(NamedTuple):
    """What a family adds to the module."""

    text: str
    """Defines `new_memory()`, and `network(inputs, memory)`, which turns a float32 array into the outputs."""
    uses: Mapping[str, Any]
    """The helpers and constants that the text names."""
    stand_ins: tuple[ModuleType, ...] = ()
    reads_image: bool = False
    """Whether `inputs` is the image itself, as bytes."""


MODULE = Template('''\
"""An evolved agent, exported by Evolarium. It needs numpy 2 or later, and gives the agent's very actions.

    policy = Policy()
    policy.reset()  # at the start of each episode
    action = policy(observation)
"""

$heading

import math
from types import SimpleNamespace

import numpy as np

if int(np.__version__.split(".")[0]) < 2:
    raise ImportError("numpy 1 rounds float32 arithmetic differently, and would change the actions")


$network


class Policy:
    def __init__(self):
        self.reset()

    def reset(self, seed=None):
        self.memory = new_memory()
        self.was_on = np.zeros((len(CHANNELS), 1), bool)
$reset
    @np.errstate(all="ignore")
    def __call__(self, observation, reward=0.0):
        observation = np.asarray(observation, np.$observation_type)
        if observation.shape != $shape:
            raise ValueError(f"expected an observation of shape $shape, got {observation.shape}")
$inputs
        outputs = np.array(network(inputs, self.memory), np.float32).reshape(-1, 1)
        action = np.zeros((len(CHANNELS), 1), np.float32)
        read_actions(CHANNELS, outputs, self.was_on, action)
        if np.isnan(action).any():
            raise FloatingPointError("the agent's output is not finite")
        return $action


# How each entry of the action is read from the outputs.
CHANNELS = [
$channels
]
$constants

# The rest is Evolarium's own arithmetic, which gives the same bits on every CPU.

$copied''')

SENSES = """\
        features, inputs = np.zeros((2, len(SCALING.gains), 1), np.float32)
        self.senses = SimpleNamespace(features=features, fresh=np.ones(1, bool), inputs=inputs)
"""
SENSING = """\
        sense(SCALING, self.senses, observation.reshape(-1, 1))
        inputs = self.senses.inputs[:, 0]"""


def patch_means(image: Array, row_edges: Array, column_edges: Array) -> Array:
    """The mean of each channel in each patch, from 0 to 1."""
    sums = np.add.reduceat(np.add.reduceat(np.int64(image), row_edges[:-1]), column_edges[:-1], axis=1)
    areas = np.outer(np.diff(row_edges), np.diff(column_edges))
    return np.float32(sums / (255 * areas[..., None]))


def wired_source(family: WiredFamily, description: Description, network: Network) -> str | None:
    """The whole module. There is none for a task with cells."""
    if description.cells:
        return None
    wiring, observation = family.wiring(description), description.observation
    uses, constants = {**network.uses, "read_actions": read_actions}, []
    reset, inputs = "", "        inputs = observation"
    if not network.reads_image:
        reset, inputs, uses["sense"] = SENSES, SENSING, sense
        fields = "".join(
            f"    {name}={_numbers(value)},\n" for name, value in wiring.scaling._asdict().items()
        )
        constants.append(f"SCALING = SimpleNamespace(\n{fields})\n")
        if isinstance(observation, Image):
            uses["patch_means"] = patch_means
            constants.append(
                f"EDGES = {[edges.tolist() for edges in patch_edges(observation, family.retina)]}\n"
            )
            inputs = "        observation = patch_means(observation, *EDGES)\n" + inputs
    action = description.action
    return MODULE.substitute(
        heading=comment(f"Made for {description.task or 'a task of your own'}"),
        network=network.text.strip(),
        reset=reset,
        observation_type="uint8" if isinstance(observation, Image) else "float32",
        shape=observation.shape,
        inputs=inputs,
        action=f"action[:, 0].astype(np.{np.dtype(action.dtype)})" if action.shape else "int(action[0, 0])",
        channels="\n".join(map(_channel, wiring.channels, action.names, strict=True)),
        constants="".join(constants),
        copied=copied_source(uses, *network.stand_ins),
    )


def _channel(channel: Any, name: str) -> str:
    fields = ", ".join(f"{field}={channel[field].item()!r}" for field in channel.dtype.names)
    return f"    {comment(name)}\n    SimpleNamespace({fields}),"


def _numbers(values: Array) -> str:
    lines = textwrap.wrap(repr(values.tolist()), LINE_LENGTH - 24)
    return f"np.{values.dtype}(" + "\n        ".join(lines) + ")"
