"""Izhikevich's network with dopamine-modulated STDP in Brian2, as a standalone C++ program on one thread.

Synapses are event-driven, which is Brian2's fastest form: each catches up in closed form at its own spikes,
and all do so before each reward. It needs a C++ compiler and make.
"""

import sys
import tempfile
from pathlib import Path

import brian2 as brian
import numpy as np
from brian2 import ms, second

sys.path.insert(0, str(Path(__file__).parents[1]))
from timing import serve

NEURONS = """
dv/dt = (0.04 * v * v + 5 * v + 140 - u + current) / ms : 1
du/dt = rate * (0.2 * v - u) / ms : 1
current : 1
rate : 1 (constant)
jump : 1 (constant)
"""
SYNAPSES = """
dbefore/dt = -before / (20 * ms) : 1 (event-driven)
dafter/dt = -after / (20 * ms) : 1 (event-driven)
eligibility : 1
w : 1
seen : second
dopamine : 1 (shared)
rewarded : second (shared)
"""
CATCH_UP = """
exposure = dopamine * exp((rewarded - seen) / absorption) * both * (1 - exp((seen - t) / both))
w = clip(w + eligibility * exposure / (10 * ms), 0, 4)
eligibility *= exp((seen - t) / fading)
seen = t
"""


def brian2(seconds, runs):
    """Simulated seconds per second in each run, without compilation or set-up, and the firing rate in Hz."""
    brian.set_device("cpp_standalone", build_on_run=False)
    brian.defaultclock.dt = 1 * ms
    brian.seed(0)
    cells = brian.NeuronGroup(1000, NEURONS, threshold="v >= 30", reset="v = -65; u += jump", method="euler")
    cells.v, cells.u = -65, -13
    cells.rate, cells.jump = np.repeat([0.02, 0.1], [800, 200]), np.repeat([8, 2], [800, 200])
    cells.run_regularly("current = 13 * (rand() - 0.5)", when="after_groups")
    plastic = brian.Synapses(
        cells,
        cells,
        SYNAPSES,
        on_pre=CATCH_UP + "current_post += w; before = 0.1; eligibility -= 1.5 * after",
        on_post=CATCH_UP + "after = 0.1; eligibility += before",
    )
    plastic.run_regularly(CATCH_UP, dt=10 * second, order=0)
    reward = "dopamine = dopamine * exp((rewarded - t) / absorption) + 0.5; rewarded = t"
    plastic.run_regularly(reward, dt=10 * second, order=1)
    fixed = brian.Synapses(cells, cells, on_pre="current_post -= 1")
    generator = np.random.default_rng(0)
    for synapses, sources, reach in ((plastic, range(800), 1000), (fixed, range(800, 1000), 800)):
        targets = np.sort(generator.integers(reach, size=(len(sources), 100)))
        synapses.connect(i=np.repeat(sources, 100), j=targets.ravel())
    plastic.w = 1
    spikes = brian.SpikeMonitor(cells, record=False)
    times = {"absorption": 200 * ms, "fading": 1 * second, "both": second / 6}
    brian.Network(cells, plastic, fixed, spikes).run(seconds * second, namespace=times)
    with tempfile.TemporaryDirectory() as folder:
        brian.device.build(directory=folder, run=False)
        speeds = []
        for _ in range(runs):
            brian.device.run(with_output=False)
            speeds.append(seconds / brian.device._last_run_time)
        return {"speeds": speeds, "rate": float(spikes.count[:].mean()) / seconds}


serve(globals())
