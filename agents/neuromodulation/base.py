"""What NmSGD and NmAdam share: the agent's copies, and torch's protocol for optimisers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from ...core import InputError
from ...core.errors import unknown_name
from ..agent import Agent, load
from ..agrn.modulation import HYPER_PARAMETERS, INPUTS, Base, Modulator, check_modulator
from .layers import Observer, find_parameter_names

CONCENTRATIONS = "concentrations"


class Copies(NamedTuple):
    """One for each tensor, in the order of the parameter groups."""

    tensors: list[Tensor]
    groups: list[dict[str, Any]]
    observer: Observer
    modulator: Modulator
    used: dict[int, list[float]]
    """The hyper-parameters of the last step, by tensor."""


class Neuromodulated(Optimizer, ABC):
    base: ClassVar[Base]

    def __init__(
        self,
        params: ParamsT | torch.nn.Module,
        agent: Agent | str | PathLike[str] | None = None,
        *,
        fixed: Mapping[str, float] | None = None,
        lr_factor: float = 1.0,
        weight_decay: float = 0.0,
    ) -> None:
        """`params` may be a module. `agent` is an agent, its file or its run folder; by default, ours.

        `fixed` holds hyper-parameters at given values, in place of the agent's. `lr_factor` multiplies the
        learning rate; groups keep it as `"lr"`, so torch's schedulers act on it. `weight_decay` is torch's
        L2 penalty. A parameter group can have its own `"fixed"`, `"lr"` and `"weight_decay"`.
        """
        if not isinstance(agent, Agent):
            agent = load(Path(__file__).with_name(f"nm_{self.base}.json") if agent is None else agent)
        check_modulator(agent, self.base)
        self.agent = agent
        self._copies: Copies | None = None
        params = params.named_parameters() if isinstance(params, torch.nn.Module) else params
        super().__init__(params, {"lr": lr_factor, "fixed": dict(fixed or {}), "weight_decay": weight_decay})

    @abstractmethod
    def _update(self, tensor: Tensor, gradient: Tensor, state: dict[str, Any], values: list[float]) -> None:
        """One step of the base optimiser on a real tensor."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Step the agent's copies, then update. A tensor without a gradient rests, and so does its copy."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        tensors, groups, observer, modulator, used = self._copies or self._make_copies()
        gradients = {
            index: each.grad.to_dense() for index, each in enumerate(tensors) if each.grad is not None
        }
        observer.observe(gradients, modulator.inputs)
        chosen = modulator.step([index for index in range(len(tensors)) if index not in gradients]).tolist()
        used.clear()
        for index, gradient in gradients.items():
            tensor, group, values = tensors[index], groups[index], chosen[index]
            for name, value in group["fixed"].items():
                values[HYPER_PARAMETERS[self.base].index(name)] = value
            values[0] *= float(group["lr"])
            used[index], state = values, self.state[tensor]
            if group["weight_decay"]:
                gradient = gradient.add(tensor, alpha=group["weight_decay"])
            if tensor.is_complex():
                tensor, gradient = torch.view_as_real(tensor), torch.view_as_real(gradient.resolve_conj())
            self._update(tensor, gradient, state, values)
        return loss

    def last_step(self) -> dict[int, dict[str, float]]:
        """What each updated tensor's copy saw and what was used, by the tensor's place in the groups."""
        if self._copies is None:
            return {}
        names, inputs = INPUTS + HYPER_PARAMETERS[self.base], self._copies.modulator.inputs
        return {
            index: dict(zip(names, inputs[index].tolist() + values, strict=True))
            for index, values in self._copies.used.items()
        }

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """The new tensors come after the others, whose copies keep their concentrations."""
        self._check_group({**self.defaults, **param_group})
        self._store_concentrations()
        super().add_param_group(param_group)
        self._copies = None

    def state_dict(self) -> dict[str, Any]:
        """Tensors and plain data only, the agent included, so that `torch.load` takes it as it is."""
        self._store_concentrations()
        return {**super().state_dict(), "agent": self.agent.to_json()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The state's agent replaces this optimiser's, as its hyper-parameters would in torch's own."""
        agent = Agent.from_json(state_dict["agent"]) if "agent" in state_dict else self.agent
        check_modulator(agent, self.base)
        for group in state_dict["param_groups"]:
            if self.defaults.keys() - {"differentiable"} - group.keys():
                raise InputError(f"the state is not that of an {type(self).__name__}")
            self._check_group(group)
        fresh = Modulator(agent, self.base, 1).concentrations(0)
        for state in state_dict["state"].values():
            levels = np.asarray(state.get(CONCENTRATIONS, fresh))
            if levels.shape != fresh.shape or levels.dtype.kind != "f" or not np.isfinite(levels).all():
                raise InputError(f"the state must hold {len(fresh)} finite concentrations for each tensor")
        super().load_state_dict(state_dict)
        self.agent = agent

    def __getstate__(self) -> dict[str, Any]:
        self._store_concentrations()
        return {**super().__getstate__(), "agent": self.agent}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._copies = None

    def _check_group(self, group: dict[str, Any]) -> None:
        if ignored := group.keys() & {"betas", *HYPER_PARAMETERS[self.base][1:]}:
            raise InputError(f"the agent sets {min(ignored)}; to hold it, use the group's 'fixed'")
        if not isinstance(group["fixed"], Mapping):
            raise InputError(f"fixed must map names to numbers, not {group['fixed']!r:.60}")
        for name in group["fixed"]:
            if name not in HYPER_PARAMETERS[self.base]:
                raise unknown_name("hyper-parameter", name, HYPER_PARAMETERS[self.base])
        others = {"lr_factor": group["lr"], "weight_decay": group["weight_decay"]}
        for name, value in {**group["fixed"], **others}.items():
            limit = 1 if name.startswith("beta") else math.inf
            if not isinstance(value, Real) or not 0 <= float(value) < limit:
                raise InputError(f"{name} must be a number from 0 to below {limit}, not {value!r:.60}")

    def _make_copies(self) -> Copies:
        tensors = [tensor for group in self.param_groups for tensor in group["params"]]
        groups = [group for group in self.param_groups for _ in group["params"]]
        names = [name for group in self.param_groups for name in group.get("param_names", ())]
        modulator = Modulator(self.agent, self.base, len(tensors))
        for index, tensor in enumerate(tensors):
            if CONCENTRATIONS in self.state.get(tensor, ()):
                modulator.concentrations(index)[:] = self.state[tensor][CONCENTRATIONS]
        self._copies = Copies(
            tensors, groups, Observer(tensors, names or find_parameter_names(tensors)), modulator, {}
        )
        return self._copies

    def _store_concentrations(self) -> None:
        """As lists, since torch would round a tensor to its parameter's type on loading."""
        if self._copies is not None:
            for index, tensor in enumerate(self._copies.tensors):
                if tensor in self.state:
                    self.state[tensor][CONCENTRATIONS] = self._copies.modulator.concentrations(index).tolist()
