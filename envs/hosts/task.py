"""A Gymnasium id or an env factory as a class of task."""

import inspect
import json
import re
from annotationlib import Format
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from pydantic import JsonValue, create_model, field_validator, model_validator

from ...core import Description, HostTask, InputError, setting, step_limit
from ...core.errors import naming
from ...core.identity import Fingerprint, fingerprint_callable
from ...core.task import TASKS
from .adapters import ConformingEnv, Env, NewInstanceEnv
from .flat import SPACES_VERSION, describe_env, flattened, list_space_notices
from .global_rng import preserve_global_rngs
from .probe import ReplayTraits, measure_episode_length, probe_replay

EnvFactory = Callable[..., Env]
Source = EnvSpec | EnvFactory | None
DEFAULT_STEP_LIMIT = 10_000
MAX_PROBED_STEPS = 200_000
EPISODE_LENGTH_MARGIN = 4
"""The default limit is at least this many times the length of a random episode that ends by itself."""
TUPLE_KEY = "__tuple__"
"""JSON and TOML have no tuples, so `kwargs` holds one as a table with this key."""


class EnvTraits(NamedTuple):
    """What only a built env can tell."""

    description: Description
    frames_per_second: int
    declared_step_limit: int | None
    notices: list[str]
    replay: ReplayTraits


class GymTask(HostTask):
    """Someone else's Gymnasium environment. `gym_task` makes a subclass for each."""

    env_id: ClassVar[str]
    source: ClassVar[tuple[Source]]
    """In a tuple, so that a function does not turn into a method."""
    cached_traits: ClassVar[dict[str, EnvTraits]]
    cached_step_limits: ClassVar[dict[str, int]]
    stored_defaults: ClassVar[Mapping[str, Any]] = {"spaces_version": 1}

    max_episode_steps: int = step_limit(DEFAULT_STEP_LIMIT)
    kwargs: dict[str, JsonValue] = setting({}, "Keyword arguments for `gym.make` or the factory.")
    spaces_version: int = setting(
        SPACES_VERSION, "The rules by which the env's spaces are flattened.", ge=1, le=SPACES_VERSION
    )

    @field_validator("kwargs", mode="before")
    @classmethod
    def _check_kwargs(cls, kwargs: Any) -> Any:
        if isinstance(kwargs, dict) and ("render_mode" in kwargs or "max_episode_steps" in kwargs):
            raise ValueError("leave out render_mode, and set max_episode_steps beside kwargs")
        return _encode_tuples(kwargs)

    @model_validator(mode="after")
    def _resolve_step_limit(self) -> Self:
        if "max_episode_steps" not in self.model_fields_set and self.source[0] is not None:
            vars(self)["max_episode_steps"] = self._find_step_limit()
        return self

    def replace(self, **changes: Any) -> Self:
        """A step limit that was not given follows the new `kwargs`."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    @classmethod
    def gymnasium_id(cls) -> str:
        return cls.env_id

    def describe(self) -> Description:
        return self.get_traits().description

    @property
    def frames_per_second(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.get_traits().frames_per_second

    def make_env(self, render_mode: str | None = None) -> Env:
        return flattened(self.make_native_env(render_mode), self.spaces_version)

    def make_native_env(self, render_mode: str | None = None) -> Env:
        """The env with its own spaces."""
        build = partial(self._build_env, render_mode)
        return ConformingEnv(
            NewInstanceEnv(build) if self.get_traits().replay.needs_new_instance else build()
        )

    def uses_global_rng(self) -> bool:
        return self.get_traits().replay.uses_global_rng

    def is_reproducible(self) -> bool:
        return self.get_traits().replay.is_reproducible

    def is_held_out(self, returns: tuple[float, ...] = ()) -> bool:
        """A short probe can miss a seed's effect, so the returns must be equal too."""
        return not returns or len(set(returns)) > 1 or self.get_traits().replay.depends_on_seed

    def imposes_step_limit(self) -> bool:
        declared = self.get_traits().declared_step_limit
        return declared is None or self.max_episode_steps < declared

    def list_notices(self) -> list[str]:
        traits, notices = self.get_traits(), []
        if traits.declared_step_limit is None:
            notices.append(
                f"The env declares no step limit, so max_episode_steps is {self.max_episode_steps:,}."
            )
        if traits.replay.needs_new_instance:
            notices.append("The env's reset keeps state, so each episode gets a new instance.")
        if not traits.replay.is_reproducible:
            notices.append("The env gives different episodes for one seed, so this run cannot be repeated.")
        return [*traits.notices, *notices]

    def compute_fingerprint(self) -> Fingerprint:
        if isinstance(source := self.source[0], EnvSpec):
            creator = source.entry_point
            creator = load_env_creator(creator) if isinstance(creator, str) else creator
            return fingerprint_callable(partial(creator or dict, **source.kwargs), self.kwargs)
        return fingerprint_callable(source, self.kwargs) if source else {}

    def get_traits(self) -> EnvTraits:
        if (key := json.dumps([self.kwargs, self.spaces_version])) not in self.cached_traits:
            with closing(self._build_env()) as env, naming(self.env_id):
                description = describe_env(env, self.spaces_version)
                frame_rate = max(1, round(env.metadata.get("render_fps") or HostTask.frames_per_second))
                limit, notices = self._read_step_limit(env), list_space_notices(env, self.spaces_version)
            with naming(self.env_id):
                replay = probe_replay(self._build_env)
            self.cached_traits[key] = EnvTraits(description, frame_rate, limit, notices, replay)
        return self.cached_traits[key]

    def _find_step_limit(self) -> int:
        if isinstance(source := self.source[0], EnvSpec) and source.max_episode_steps:
            return source.max_episode_steps
        if declared := self.get_traits().declared_step_limit:
            return declared
        if (key := json.dumps(self.kwargs)) not in self.cached_step_limits:
            with closing(self.make_env()) as env:
                length = measure_episode_length(env, MAX_PROBED_STEPS) or 0
            self.cached_step_limits[key] = max(DEFAULT_STEP_LIMIT, EPISODE_LENGTH_MARGIN * length)
        return self.cached_step_limits[key]

    def _read_step_limit(self, env: Env) -> int | None:
        if isinstance(source := self.source[0], EnvSpec) and source.max_episode_steps:
            return source.max_episode_steps
        if env.has_wrapper_attr("_max_episode_steps"):
            return env.get_wrapper_attr("_max_episode_steps")
        base: Any = env.unwrapped
        if type(base).__module__.startswith("ale_py."):
            frame_skip = base._frameskip if isinstance(base._frameskip, int) else min(base._frameskip)
            return -(-base.ale.getInt("max_num_frames_per_episode") // frame_skip) or None
        return None

    def _build_env(self, render_mode: str | None = None) -> Env:
        # Seeded, so that an env that draws its layout when it is built has the same one in every process.
        with preserve_global_rngs(0):
            return _build(self.env_id, *self.source, _decode_tuples(self.kwargs), render_mode)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.env_id, *self.source, dict(self), self.cached_traits)


def _encode_tuples(value: Any) -> Any:
    if value is None:
        raise ValueError("a config file cannot hold None; pass it in a factory")
    if isinstance(value, dict):
        return {key: _encode_tuples(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_encode_tuples(item) for item in value]
        return {TUPLE_KEY: items} if isinstance(value, tuple) else items
    return value


def _decode_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        decoded = {key: _decode_tuples(item) for key, item in value.items()}
        return tuple(decoded[TUPLE_KEY]) if list(decoded) == [TUPLE_KEY] else decoded
    return [_decode_tuples(item) for item in value] if isinstance(value, list) else value


def gym_task(env_id: str, source: Source) -> type[GymTask]:
    """Without a source, the class only holds a stored task's settings, and cannot be played."""
    name = re.sub(r"[^A-Za-z0-9_]+", "-", env_id.rpartition(":")[2]).strip("-")[-40:]
    task = create_model(
        f"{name}-env" if name in TASKS or not name else name,
        __base__=GymTask,
        __doc__=f"The Gymnasium environment {env_id}.",
    )
    task.env_id, task.source, task.cached_traits, task.cached_step_limits = env_id, (source,), {}, {}
    return task


def _restore(env_id: str, source: Source, settings: dict[str, Any], traits: dict[str, EnvTraits]) -> GymTask:
    task = gym_task(env_id, source)
    task.cached_traits = traits
    return task(**settings)


def _build(env_id: str, source: Source, kwargs: dict[str, Any], render_mode: str | None) -> Env:
    if source is None:
        raise InputError(
            f"the task {env_id!r:.200} comes from a module, and no file may make Evolarium import one; "
            "if you trust it, name it yourself with --task or task="
        )
    try:
        if isinstance(source, EnvSpec):
            drawn: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
            # The caller counts the steps and never steps before a reset, so those wrappers only cost time.
            # A registered wrapper, such as TimeAwareObservation, may read the limit.
            limit = source.max_episode_steps if source.additional_wrappers else None
            bare = replace(source, order_enforce=False, disable_env_checker=True, max_episode_steps=limit)
            return gymnasium.make(bare, **kwargs, **drawn)
        env = source(**kwargs, **({"render_mode": render_mode} if render_mode and _can_draw(source) else {}))
    except Exception as error:
        raise InputError(f"{env_id} could not be made: {type(error).__name__}: {error}") from error
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{env_id} must return a gymnasium.Env, not {env!r:.60}")
    return env


def _can_draw(factory: EnvFactory) -> bool:
    parameters = inspect.signature(factory, annotation_format=Format.STRING).parameters.values()
    return any(each.name == "render_mode" or each.kind == each.VAR_KEYWORD for each in parameters)
