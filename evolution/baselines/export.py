"""A model's deterministic policy as an ordinary `Mlp` agent, which acts without torch."""

import numpy as np
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from ...agents.mlp import Mlp
from ..trainer import Candidate


def export(actor: nn.Sequential, normalizer: VecNormalize, family: Mlp) -> Candidate:
    """`family` has the actor's shape and readout, and leaves its inputs unscaled."""
    parts = [
        part.detach().numpy().T.ravel()
        for layer in actor
        if isinstance(layer, nn.Linear)
        for part in (layer.weight, layer.bias)
    ]
    if normalizer.norm_obs:
        moments = normalizer.obs_rms
        assert isinstance(moments, RunningMeanStd)
        family = family.replace(
            input_offset=moments.mean.tolist(),
            input_gain=(1 / np.sqrt(moments.var + normalizer.epsilon)).tolist(),
            input_limit=normalizer.clip_obs,
        )
    return Candidate(family, np.concatenate(parts, dtype=np.float64))
