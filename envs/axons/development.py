"""The constants and the spaces of every task in which the agent guides axons."""

from ...core import Description, Space, Task, setting, step_limit
from .tissue import MAX_INPUTS, MORPHOGENS, STEP_MS

MAX_GRID_POINTS = 32
MAX_BRANCHES = 16


class Development(Task):
    """A tissue in the unit cube. Its cells are the glia, and then the places for growth cones."""

    max_episode_steps: int = step_limit(600)
    grid_points: int = setting(21, "Points on each axis of the morphogens' grid.", ge=3, le=MAX_GRID_POINTS)
    start_level: float = setting(0.1, "Each morphogen's concentration at the start.", ge=0, le=1)
    absorption_ms: float = setting(10.0, "Time constant of a morphogen's decay.", ge=STEP_MS, le=20)
    diffusion_ms: float = setting(40.0, "Time constant of a morphogen's supply.", ge=1, le=1e4)
    falloff: float = setting(
        6.0, "The supply at distance r is exp(-falloff r) times the emission.", ge=0, le=20
    )
    movement_ms: float = setting(200.0, "Time in which a cone at full speed crosses the cube.", ge=20, le=1e5)
    duplication_ms: float = setting(100.0, "Time for which a new branch idles.", ge=0, le=1e4)
    synapse_distance: float = setting(0.08, "A cone binds a neuron this near.", gt=0, le=0.5)
    max_inputs: int = setting(1, "Synapses that a neuron accepts.", ge=1, le=MAX_INPUTS)
    max_branches: int = setting(1, "Growth cones that a neuron can have.", ge=1, le=MAX_BRANCHES)
    membrane_ms: float = setting(20.0, "Time constant of a neuron's potential.", ge=5, le=1e3)
    conductance_ms: float = setting(20.0, "Time constant of a neuron's conductance.", ge=1, le=1e3)

    def describe_cells(self, glia: int, axons: int) -> Description:
        def each(name: str) -> list[str]:
            return [f"{name}_{morphogen}" for morphogen in range(MORPHOGENS)]

        branches = self.max_branches > 1
        seen = [
            *("x", "y", "z", *each("glia_level"), "potential", "soma"),
            *(*each("alignment"), *each("cone_level"), "spiked", *["bound"] * branches, "cones", "life"),
        ]
        done = [
            *(*each("emit"), *each("select"), "go", "hold"),
            *("face_up", "face_down", "move", "rest", *["branch", "prune"] * branches),
        ]
        return Description(
            observation=Space.box(**dict.fromkeys(seen, (0.0, 1.0))),
            action=Space.box(**dict.fromkeys(done, (0.0, 1.0))),
            cells=glia + axons * self.max_branches,
        )
