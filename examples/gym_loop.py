"""Evolve an agent, then use it in a plain Gymnasium loop and step a native batch."""

import gymnasium as gym

import evolarium.envs  # noqa: F401 - registers the ids
from evolarium.evolution import evolve

run = evolve("FlappyBird", "agrn", steps=10_000_000)
policy = run.champion.policy()

env = gym.make("evolarium/FlappyBird-v0")
observation, _ = env.reset(seed=7)
policy.reset(seed=7)
total, reward, ended = 0.0, 0.0, False
while not ended:
    observation, reward, terminated, truncated, _ = env.step(policy(observation, reward))
    total, ended = total + reward, terminated or truncated
print(f"held-out score {run.score:.1f}; the episode with seed 7 returned {total:.1f}")

envs = gym.make_vec("evolarium/CartPole-v0", num_envs=1024, gravity=3.7)
envs.reset(seed=0)
falls = sum(envs.step(envs.action_space.sample())[2].sum() for _ in range(100))
print(f"{falls} poles fell in 100 random steps on Mars")
