"""Building a stable-baselines3 model, and reaching the arrays inside it."""

import sys
import warnings
from typing import Any, cast

import numpy as np
import stable_baselines3
import torch
from gymnasium.spaces import Box
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from ...core import Array, HostTask, Task
from ...envs.sb3 import TaskVecEnv
from .algorithms import Baseline, Dqn, OffPolicy
from .cell_lanes import CellLanes, LiveCellBuffer
from .host_env import host_lanes
from .wired_env import ReplayNormalizer, WiredEnv

Model = PPO | DQN | SAC

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}
REPLAY_FIELDS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


def _lanes(baseline: Baseline, task: Task) -> VecEnv:
    if isinstance(task, HostTask):
        return host_lanes(task, baseline.envs, baseline.retina)
    worlds = TaskVecEnv(task, baseline.envs)
    return CellLanes(worlds) if task.describe().cells else worlds


def build_env(baseline: Baseline, task: Task) -> VecNormalize:
    normalizer = ReplayNormalizer if isinstance(baseline, OffPolicy) else VecNormalize
    return normalizer(
        WiredEnv(_lanes(baseline, task), baseline.family().wiring(task.description).scaling),
        norm_obs=baseline.normalize_observations,
        norm_reward=baseline.normalize_rewards,
        clip_obs=baseline.input_limit,
        gamma=baseline.gamma,
    )


def build_model(baseline: Baseline, env: VecNormalize) -> Model:
    # The fused Adam is the same rule in fewer calls. Options given to PPO's displace its own epsilon.
    adam = {"fused": True, "eps": 1e-5 if baseline.algorithm == "PPO" else 1e-8}
    network = {"net_arch": list(baseline.hidden), "activation_fn": ACTIVATIONS[baseline.activation]}
    lanes, options = cast(WiredEnv, env.venv).venv, baseline.arguments()
    if isinstance(lanes, CellLanes):
        options |= {"rollout_buffer_class": LiveCellBuffer, "rollout_buffer_kwargs": {"lanes": lanes}}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # The last is just smaller.
        model = getattr(stable_baselines3, baseline.algorithm)(
            "MlpPolicy",
            env,
            policy_kwargs={**network, "optimizer_kwargs": adam},
            stats_window_size=sys.maxsize,  # The trainer empties this record of episodes itself.
            device="cpu",
            **options,
        )
    model.set_logger(Logger(None, []))  # The default one makes a folder.
    if baseline.algorithm == "PPO" and isinstance(env.action_space, Box):
        _centre_actions(model.policy, env.action_space)
    if isinstance(baseline, Dqn):
        model.exploration_schedule = lambda _progress: baseline.exploration_rate(model.num_timesteps)
        model.exploration_rate = baseline.exploration_rate(0)
    for optimizer in _optimizers(model):
        for weights in optimizer.param_groups[0]["params"]:
            # Adam would make these at its first step. Made now, a state has one layout from the start.
            moments = {name: torch.zeros_like(weights) for name in ("exp_avg", "exp_avg_sq")}
            optimizer.state[weights] = {"step": torch.zeros(()), **moments}
    return model


def _centre_actions(policy: Any, space: Box) -> None:
    """PPO's first actions suit the range -1 to 1. In one from 0 to 1, half would be clipped to 0."""
    with torch.no_grad():
        policy.action_net.bias += torch.as_tensor((space.high + space.low) / 2)
        policy.log_std += torch.as_tensor(np.log(np.minimum((space.high - space.low) / 2, 1.0)))


def _optimizers(model: Any) -> list[torch.optim.Optimizer]:
    if isinstance(model, SAC):
        assert model.ent_coef_optimizer is not None
        return [model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer]
    return [model.policy.optimizer]


def actor_of(model: Model) -> nn.Sequential:
    """The layers from normalised inputs to the outputs that the deterministic action is read from."""
    if isinstance(model, PPO):
        return nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    if isinstance(model, SAC):
        return nn.Sequential(*model.actor.latent_pi, model.actor.mu)
    return model.q_net.q_net


def learned_arrays(model: Model) -> dict[str, Array]:
    """Live views of the weights, the target networks and the optimisers' moments."""
    tensors = {f"policy.{name}": tensor for name, tensor in model.policy.state_dict().items()}
    if isinstance(model, SAC):
        tensors["log_ent_coef"] = model.log_ent_coef
    for index, optimizer in enumerate(_optimizers(model)):
        for place, moments in enumerate(optimizer.state.values()):
            tensors |= {f"adam.{index}.{place}.{name}": tensor for name, tensor in moments.items()}
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def replay_arrays(model: Model, steps: int) -> dict[str, Array]:
    """Live views of the part of the replay buffer that this many steps fill."""
    if isinstance(model, PPO):
        return {}
    rows = steps // model.n_envs
    return {f"replay.{name}": getattr(model.replay_buffer, name)[:rows] for name in REPLAY_FIELDS}


def continue_from(model: Model, steps: int) -> None:
    """Set the counters as this many steps leave them. The episodes that were under way are given up."""
    rows, model.num_timesteps, model._last_obs = steps // model.n_envs, steps, None
    if isinstance(model, PPO):
        return
    buffer = model.replay_buffer
    assert buffer is not None
    buffer.pos, buffer.full = rows % buffer.buffer_size, rows >= buffer.buffer_size
    # Marked as truncated, so that no n-step return runs on into the new episodes.
    buffer.timeouts[buffer.pos - 1, np.logical_not(buffer.dones[buffer.pos - 1])] = 1.0
    if isinstance(model, DQN):
        model._n_calls, model.exploration_rate = rows, model.exploration_schedule(1.0)
