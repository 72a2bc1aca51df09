"""Train your own stable-baselines3 model on the native batch. Needs the `rl` extra."""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from evolarium.envs.sb3 import TaskVecEnv

torch.set_num_threads(1)  # Networks this small gain nothing from more.

env = TaskVecEnv("CartPole", num_envs=64)
model = PPO(
    "MlpPolicy", env, n_steps=32, batch_size=512, n_epochs=4, learning_rate=3e-3, seed=0, device="cpu"
)
model.learn(30_000)

mean, spread = evaluate_policy(model, TaskVecEnv("CartPole", num_envs=20, seed=1000), n_eval_episodes=20)
print(f"return after {model.num_timesteps:,} steps: {mean:.0f} +/- {spread:.0f}")
