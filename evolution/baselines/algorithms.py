"""The baselines' settings. Nothing here imports torch.

No rate follows a schedule over the budget, so a longer run passes through a shorter one.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import model_validator

from ...agents.mlp import Mlp
from ...agents.wiring import Factors
from ...core import InputError, Settings, Task, setting
from ...core.extras import require_extra

if TYPE_CHECKING:
    from ..trainer import Trainer

MAX_ENVS = 4096
MAX_BYTES = 4 * 2**30
COPIES_PER_UNIT = 12
"""A generous count of the values that a gradient step holds per sample and unit, over all its networks."""
FIXED_SCALING = ("rescale", "input_offset", "input_gain", "change_gain")
"""An evolved agent's scaling of its inputs, which a baseline can take in place of normalisation."""


class Baseline(Settings):
    """What the algorithms share. Fields that are not `ours` go to stable-baselines3 under their names."""

    algorithm: ClassVar[str]
    action_kinds: ClassVar[tuple[str, ...]]
    ours: ClassVar[set[str]] = {
        "envs",
        "hidden",
        "activation",
        "history",
        *FIXED_SCALING,
        "input_limit",
        "retina",
        "normalize_observations",
        "normalize_rewards",
    }

    envs: int = setting(1, "Episodes played side by side.", ge=1, le=MAX_ENVS)
    hidden: tuple[int, ...] = Mlp.with_default("hidden", (64, 64))
    activation: Literal["tanh", "relu"] = Mlp.with_default("activation", "relu")
    history: int = Mlp.with_default("history", -1)
    normalize_observations: bool = setting(True, "Scale inputs by their running mean and variance.")
    rescale: Literal["symmetric", "unit", "none"] = Mlp.with_default("rescale", "none")
    input_offset: Factors = Mlp.with_default("input_offset", (0.0,))
    input_gain: Factors = Mlp.with_default("input_gain", (1.0,))
    change_gain: Factors = Mlp.with_default("change_gain", (1.0,))
    input_limit: float = setting(10.0, "Scaled inputs are clipped to plus or minus this.", gt=0, le=1e6)
    retina: int = Mlp.with_default("retina", 8)
    normalize_rewards: bool = setting(False, "Scale rewards by the running spread of returns.")
    learning_rate: float = setting(3e-4, "Adam's step size.", gt=0, le=1)
    gamma: float = setting(0.99, "Discount factor.", ge=0, le=1)
    batch_size: int = setting(256, "Samples in a gradient step.", ge=2, le=2**20)

    @model_validator(mode="after")
    def _check_scaling(self) -> Self:
        is_default = all(getattr(self, name) == Baseline.model_fields[name].default for name in FIXED_SCALING)
        if self.normalize_observations and not is_default:
            raise ValueError(f"{', '.join(FIXED_SCALING)} apply only with normalize_observations = false")
        return self

    def family(self) -> Mlp:
        """The agent that a policy is exported as, before any learned scaling of its inputs is filled in."""
        shared = self.model_dump(include={"hidden", "activation", "history", "retina", *FIXED_SCALING})
        return Mlp(**shared, input_limit=1e30 if self.normalize_observations else self.input_limit)

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude=self.ours)

    @abstractmethod
    def steps_per_update(self) -> int: ...

    @abstractmethod
    def updates_per_generation(self) -> int: ...

    @abstractmethod
    def stored_steps(self) -> int:
        """The capacity of the rollout or replay buffer."""

    @abstractmethod
    def rehearsal(self) -> Self:
        """Settings under which one update runs the same code in next to no time."""

    def check(self, task: Task) -> None:
        name, description, family = self.algorithm.lower(), task.description, self.family()
        if description.action.kind not in self.action_kinds:
            continuous = dict(task).get("continuous")
            hint = "" if continuous is None else f"; try --set continuous={str(not continuous).lower()}"
            raise InputError(
                f"{name} needs a {' or '.join(self.action_kinds)} action space, and "
                f"{type(task).__name__}'s is {description.action.to_gymnasium()}{hint}"
            )
        if description.cells and isinstance(self, OffPolicy):
            raise InputError(f"{name} cannot train the many cells of {type(task).__name__}; ppo can")
        family.genomes(description)
        if (needed := self._bytes_needed(*family.sizes(description), description.cells or 1)) > MAX_BYTES:
            raise InputError(
                f"{name} would need {needed / 2**30:,.1f} GiB with these settings, past the limit of "
                f"{MAX_BYTES // 2**30} GiB; make its buffer, batch or network smaller"
            )
        require_extra("rl", "stable_baselines3", name)

    def _bytes_needed(self, inputs: int, outputs: int, cells: int) -> int:
        # Two observations, an action of 8-byte entries, and a few numbers such as the reward.
        buffer = cells * self.stored_steps() * (2 * inputs + 2 * outputs + 8)
        units = inputs + sum(self.hidden) + outputs
        return 4 * (buffer + max(self.batch_size, cells * self.envs) * units * COPIES_PER_UNIT)

    def trainer(self, task: Task, seed: int) -> Trainer:
        self.check(task)
        from .trainer import BaselineTrainer

        return BaselineTrainer(self, task, seed)


class Ppo(Baseline):
    """Proximal policy optimisation. A generation is one rollout and its update."""

    algorithm = "PPO"
    action_kinds = ("discrete", "multi_discrete", "multi_binary", "box")

    envs: int = Baseline.with_default("envs", 32)
    activation: Literal["tanh", "relu"] = Baseline.with_default("activation", "tanh")
    normalize_rewards: bool = Baseline.with_default("normalize_rewards", True)
    learning_rate: float = Baseline.with_default("learning_rate", 1e-3)
    n_steps: int = setting(64, "Steps per lane in a rollout.", ge=2, le=2**14)
    n_epochs: int = setting(10, "Passes over a rollout.", ge=1, le=1000)
    gae_lambda: float = setting(0.95, "Weight of the advantage estimate's later terms.", ge=0, le=1)
    clip_range: float = setting(0.2, "Limit on the change of an action's probability ratio.", gt=0)
    ent_coef: float = setting(0.0, "Weight of the entropy bonus.", ge=0)

    def family(self) -> Mlp:
        return super().family().replace(squash="clip")

    def steps_per_update(self) -> int:
        return self.n_steps * self.envs

    def updates_per_generation(self) -> int:
        return 1

    def stored_steps(self) -> int:
        return self.steps_per_update()

    def rehearsal(self) -> Self:
        return self.replace(envs=2, n_steps=2, n_epochs=1)


class OffPolicy(Baseline):
    generation_steps: ClassVar[int]
    """Few enough to take well under a second, since a time budget is checked only between generations."""

    buffer_size: int = setting(200_000, "Transitions kept for replay.", ge=1, le=10**8)
    learning_starts: int = setting(1000, "Random steps before the first update.", ge=0)
    train_freq: int = setting(1, "Steps per lane between updates.", ge=1, le=2**14)
    gradient_steps: int = setting(1, "Gradient steps in an update.", ge=1, le=2**14)

    def steps_per_update(self) -> int:
        return self.train_freq * self.envs

    def updates_per_generation(self) -> int:
        return -(-self.generation_steps // self.steps_per_update())

    def stored_steps(self) -> int:
        return max(self.buffer_size, self.envs)

    def rehearsal(self) -> Self:
        return self.replace(envs=1, buffer_size=2, learning_starts=0, train_freq=2, gradient_steps=1)


class Dqn(OffPolicy):
    """Deep Q-learning, for one discrete action. A generation is about 1,024 steps."""

    algorithm = "DQN"
    action_kinds = ("discrete",)
    generation_steps = 1024
    ours: ClassVar[set[str]] = Baseline.ours | {"exploration_steps"}

    envs: int = Baseline.with_default("envs", 8)
    learning_rate: float = Baseline.with_default("learning_rate", 1e-3)
    batch_size: int = Baseline.with_default("batch_size", 128)
    n_steps: int = setting(5, "Steps summed in a return before bootstrapping.", ge=1, le=1000)
    target_update_interval: int = setting(500, "Steps between copies to the target network.", ge=1)
    exploration_steps: int = setting(
        20_000, "Steps over which the chance of a random action falls from 1.", ge=1
    )
    exploration_final_eps: float = setting(0.02, "Its value from then on.", ge=0, le=1)

    def exploration_rate(self, steps: int) -> float:
        return 1 - (1 - self.exploration_final_eps) * min(1.0, steps / self.exploration_steps)


class Sac(OffPolicy):
    """Soft actor-critic, for real actions. A generation is about 256 steps."""

    algorithm = "SAC"
    action_kinds = ("box",)
    generation_steps = 256

    envs: int = Baseline.with_default("envs", 4)
    learning_rate: float = Baseline.with_default("learning_rate", 1e-3)
    tau: float = setting(0.01, "Share by which the target networks follow in each update.", gt=0, le=1)
