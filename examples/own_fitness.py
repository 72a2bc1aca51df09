"""Use an optimiser on a function of your own."""

import numpy as np

from evolarium.evolution.optimizers import Cma, GenomeSpace, OpenEs, maximize

space = GenomeSpace(10, low=-1, high=1)

best, fitness = maximize(lambda x: -np.square(x - 0.3).sum(), Cma(space, seed=0), evaluations=3000)
print(f"cma: fitness {fitness:.2g}, first gene {best[0]:.3f}")

optimizer = OpenEs(space, seed=0, population=64, learning_rate=0.02)
for _ in range(200):
    population = optimizer.ask()
    optimizer.tell(-np.square(population - 0.3).sum(axis=1))
print(f"openes: first gene {optimizer.candidates()[0, 0]:.3f}")
