"""Evolve a program on someone else's Gymnasium env, with a wrapper of your own, and read it."""

import gymnasium as gym

from evolarium.evolution import evaluate, evolve


def pole_without_the_cart():
    env = gym.make("CartPole-v1", max_episode_steps=100)
    space = gym.spaces.Box(env.observation_space.low[2:], env.observation_space.high[2:])
    return gym.wrappers.TransformObservation(env, lambda observation: observation[2:], space)


run = evolve(pole_without_the_cart, "cgp", steps=30_000)
print(run.champion.family.summary(run.champion.description, run.champion.genome))
print("on new episodes:", evaluate(run.champion, task=pole_without_the_cart, episodes=20, seed=0).mean())
