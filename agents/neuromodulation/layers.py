"""An optimiser's tensors as layers, and what each tensor's copy of the agent sees of them."""

import gc
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from ...core import Array
from ..agrn.modulation import FEATURES
from .moments import moments

LOCATION, SIZE = FEATURES.index("location"), FEATURES.index("size")
OF_VALUES, OF_GRADIENT = (slice(at, at + 2) for at in map(FEATURES.index, ("mean", "gradient mean")))


def find_parameter_names(tensors: Sequence[Tensor]) -> list[str]:
    """Names that pair each tensor with the others of its module; empty if any tensor has no module.

    Shapes cannot tell a bias from the weight of a normalisation, and a tensor has no link to its module.
    """
    names = {
        id(parameter): f"{id(candidate)}.{name}"
        for candidate in gc.get_objects()
        if issubclass(type(candidate), nn.Module)
        for name, parameter in vars(candidate).get("_parameters", {}).items()
    }
    return [names[id(tensor)] for tensor in tensors] if all(id(tensor) in names for tensor in tensors) else []


def find_layers(tensors: Sequence[Tensor], names: Sequence[str] = ()) -> list[list[int]]:
    """For each layer, the index of its weights and then that of its bias, if it has one.

    With names, `x.bias` belongs to `x.weight`. Without, a vector is the bias of weights just before it.
    """
    layers: dict[int, list[int]] = {}
    places = {name: index for index, name in enumerate(names)}
    for index, tensor in enumerate(tensors):
        if names:
            weights = places.get("weight".join(names[index].rsplit("bias", 1)), index)
        else:
            follows = index - 1 in layers and tensor.shape == tensors[index - 1].shape[:1]
            weights = index - 1 if follows else index
        layer = layers.setdefault(weights, [weights])
        if weights != index:
            layer.append(index)
    return [layers[weights] for weights in sorted(layers)]


class Observer:
    """Weights look on to the next layer's weights, and a bias to its bias if there is one."""

    def __init__(self, tensors: Sequence[Tensor], names: Sequence[str] = ()) -> None:
        self._tensors = tensors
        layers = find_layers(tensors, names)
        sizes = [sum(tensors[index].numel() for index in layer) for layer in layers]
        # The last row stays 0, for the layer after the last.
        self._features = np.zeros((len(tensors) + 1, len(FEATURES)), np.float32)
        self._next = [len(tensors)] * len(tensors)
        for place, layer in enumerate(layers):
            self._features[layer, LOCATION] = place / max(1, len(layers) - 1)
            self._features[layer, SIZE] = sizes[place] / max(1, *sizes)
            for following in layers[place + 1 : place + 2]:
                for kind, index in enumerate(layer):
                    self._next[index] = following[min(kind, len(following) - 1)]

    def observe(self, gradients: dict[int, Tensor], inputs: Array) -> None:
        """Fill the rows of the tensors that have gradients. A missing gradient is seen as 0."""
        features, tensors = self._features, self._tensors
        seen = list({*gradients, *(self._next[index] for index in gradients)} - {len(tensors)})
        features[seen, OF_VALUES] = moments([tensors[index] for index in seen])
        features[:, OF_GRADIENT] = 0.0
        features[list(gradients), OF_GRADIENT] = moments(list(gradients.values()))
        inputs[:, : len(FEATURES)] = features[:-1]
        inputs[:, len(FEATURES) : -1] = features[self._next]
        inputs[:, -1] = 1.0
