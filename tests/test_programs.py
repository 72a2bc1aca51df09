"""cgp, pcgp and mtcgp against the plain interpreter, and their listings, pictures and exports."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from plain_programs import ELEMENTWISE, RULES, PlainProgram, clip, node_value, planes
from support import python

from evolarium.agents import FAMILIES, Agent, load
from evolarium.agents.cgp import Cgp, Predictor
from evolarium.agents.cgp.functions import FUNCTIONS, THESIS_FUNCTIONS
from evolarium.agents.graphs import Arrow, Box, lay_out
from evolarium.agents.mtcgp import Mtcgp
from evolarium.agents.mtcgp.functions import CATALOGUE, PAPER_FUNCTIONS
from evolarium.core import Description, Image, InputError, Space

SCALAR_NAMES, ALL_NAMES = ([function.name for function in table] for table in (FUNCTIONS, CATALOGUE))
STEEP = {
    *("root", "power", "power_p", "power_p1", "sign", "inverse", "arccos", "arcsin", "divide", "amplify"),
    *("nearest", "round_up", "round_down", "greater", "less", "at_least", "sawtooth", "summed", "skew"),
    *("kurtosis", "between", "index_y", "peak_across", "peak_down", "gap_across", "gap_down"),
}
"""These can blow a rounding error up, so they are compared with the plain interpreter one node at a time."""
SCREEN = Image(height=19, width=35, channels=3)


def describe(observation=3, outputs=4, action=None):
    if isinstance(observation, int):
        observation = Space.box(**dict.fromkeys("abcdefgh"[:observation], (-1, 1)))
    action = action or Space.box(**{f"out_{index}": (-1, 1) for index in range(outputs)})
    return Description(observation=observation, action=action)


def agents(family, description, count):
    space = family.genomes(description)
    genomes = space.from_vectors(np.random.default_rng(0).random((count, space.size)))
    return [Agent(family, description, genome) for genome in genomes]


def observations(description, count):
    """Screens are noise, or blocks of colour as a game's are."""
    generator, seen = np.random.default_rng(1), description.observation
    if not isinstance(seen, Image):
        return list(generator.uniform(-1, 1, (count, seen.size)).astype(np.float32))
    frames = list(generator.integers(256, size=(count, *seen.shape), dtype=np.uint8))
    for frame in frames[1:]:
        frame[:] = frame[0, 0]
        for top, left, height, width in generator.integers(16, size=(4, 4)):
            frame[top : top + height, 2 * left : 2 * left + width] = generator.integers(
                256, size=seen.channels
            )
    return frames


def written(family_class, description, nodes, outputs, **settings):
    """An agent from nodes (function, x, y, p), in which sources and outputs count inputs and then nodes."""
    family = family_class(nodes=len(nodes), recurrency=1, functions=[name for name, *_ in nodes], **settings)
    items = len(family.input_names(description)) + len(nodes)
    genes = [
        [(x + 1) / items, (y + 1) / items, (index + 0.5) / len(nodes), (p + 1) / 2]
        for index, (_, x, y, p) in enumerate(nodes)
    ]
    stored = {"inputs": [], "outputs": [(item + 0.5) / items for item in outputs], "nodes": genes}
    return Agent(family, description, family.genomes(description).from_json(stored))


def plain_outputs(agent, seen):
    family, description = agent.family, agent.description
    stored, inputs = family.genomes(description).to_json(agent.genome), len(family.input_names(description))
    if isinstance(description.observation, Image):
        program = PlainProgram(family, stored, inputs, seen[0][..., 0].size)
        return [program(planes(frame)) for frame in seen]
    program = PlainProgram(family, stored, inputs, 64)
    return [program([row, *row] if isinstance(family, Mtcgp) else list(row)) for row in seen]


def actions(policy, seen):
    return np.array([policy(observation) for observation in seen])


def exported(agent):
    module = {}
    exec(agent.family.source(agent.description, agent.genome), module)
    return module["Policy"]()


def test_the_function_sets_have_the_published_sizes():
    assert (len(set(THESIS_FUNCTIONS)), len(set(PAPER_FUNCTIONS))) == (23, 54)
    assert set(ALL_NAMES) == set(RULES)


@pytest.mark.parametrize("name", SCALAR_NAMES)
def test_a_scalar_function_is_its_formula(name):
    values = np.float32([-1, -0.5, -1e-3, 0, 1e-3, 0.5, 1, *np.random.default_rng(0).uniform(-1, 1, 30)])
    rows, description = np.array(np.meshgrid(values, values)).reshape(2, -1).T, describe(2, 1)
    for p in np.float32([-1, -0.375, 0, 0.75]):
        agent = written(Cgp, description, [(name, 0, 1, p)], [2])
        ours = Predictor(agent.family.genomes(description), rows)(agent.genome[None])[0, :, 0]
        x, y = np.float64(rows.T) * [[name != "sawtooth"], [1]]
        with np.errstate(all="ignore"):
            expected = clip(np.float64(ELEMENTWISE[name][1](x, y, float(p))))
        np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("name", ALL_NAMES)
def test_a_mixed_function_takes_every_pair_of_kinds(name):
    """The outputs are the result's mean, and its elements at three places, which show its order too."""
    description = describe(SCREEN, 4)
    makers = [("after", 1, 0, 0.25), ("transpose", 2, 0, 0), ("constant", 0, 0, -0.375)]
    matrix, vector, turned, scalar = 0, 3, 4, 5
    probes = [("index_p", 6, 0, p) for p in (-0.875, 0.125, 0.9375)]
    seen = observations(description, 3)
    for x in (matrix, vector, turned, scalar):
        for y in (1, vector, turned, scalar) if RULES[name][0] == 2 else (1,):
            agent = written(
                Mtcgp, description, [*makers, (name, x, y, 0.625), *probes], [6, 7, 8, 9], weights=False
            )
            np.testing.assert_allclose(actions(agent.policy(), seen), plain_outputs(agent, seen), atol=2e-5)


@pytest.mark.parametrize("recurrency", [0.0, 0.4, 1.0])
@pytest.mark.parametrize(("name", "observation"), [("cgp", 3), ("pcgp", 3), ("mtcgp", 5), ("mtcgp", SCREEN)])
def test_random_programs_agree_with_the_plain_interpreter(name, observation, recurrency):
    smooth = [function.name for function in FAMILIES[name].catalogue if function.name not in STEEP]
    family = FAMILIES[name](nodes=30, recurrency=recurrency, weights=recurrency < 1, functions=smooth)
    description = describe(observation)
    seen = observations(description, 4)
    for agent in agents(family, description, 25):
        np.testing.assert_allclose(actions(agent.policy(), seen), plain_outputs(agent, seen), atol=1e-4)


def test_a_loop_reads_the_last_step_until_reset():
    policy = written(Cgp, describe(1, 1), [("average", 0, 1, 0)], [1]).policy()
    assert actions(policy, [[1]] * 3).ravel().tolist() == [0.5, 0.75, 0.875]
    policy.reset()
    assert policy([1]) == 0.5


@pytest.mark.parametrize("family", [Cgp, Mtcgp])
def test_a_sawtooth_keeps_its_beat_whatever_its_links_and_weight(family):
    node = len(family().input_names(describe(1, 1)))
    agent = written(family, describe(1, 1), [("sawtooth", 0, 0, 0.5)], [node], weights=True)
    beat = actions(agent.policy(), [[0.3]] * 32).ravel()
    assert beat.tolist() == [(step / 8 + 1) % 2 - 1 for step in range(1, 33)]
    assert agent.controller().is_blind(agent.genome)


def test_gaps_find_a_bright_and_a_dark_thing_past_a_border():
    frame = np.full((32, 64, 1), 100, np.uint8)
    frame[:, :4], frame[:2], frame[10:12, 30:34], frame[14:16, 22:26] = 0, 255, 200, 50
    nodes = [(name, 0, 0, 0) for name in ("peak_across", "peak_down", "gap_across", "gap_down")]
    agent = written(
        Mtcgp, describe(Image(height=32, width=64, channels=1)), nodes, [1, 2, 3, 4], weights=False
    )
    assert agent.policy()(frame).tolist() == [0, -0.3125, 0.5, -0.5]


def test_long_arrays_are_cut_and_empty_ones_are_zero():
    description, (frame,) = describe(SCREEN, 2), observations(describe(SCREEN), 1)
    nodes = [("push_back", 0, 1, 0), ("final", 3, 0, 0), ("as_array", 4, 0, 0), ("differences", 5, 0, 0)]
    policy = written(Mtcgp, description, nodes, [4, 6], weights=False).policy()
    assert policy(frame).tolist() == [frame[-1, -1, 0] / 256, 0]
    assert node_value("differences", np.ones(1), None, 0, 1, 64) == 0


@pytest.mark.parametrize(("low", "high"), [(-2, 2), (10, 20), (-0.4, 0.4), (0, 1)])
def test_outputs_reach_both_ends_of_a_real_action(low, high):
    description = describe(1, action=Space.box(torque=(low, high)))
    policy = written(Cgp, description, [("constant", 0, 0, 0)], [0]).policy()
    assert actions(policy, [[-1], [1]]).ravel().tolist() == pytest.approx([low, high])


def test_only_nodes_that_an_output_reads_are_decoded():
    family, description = Cgp(recurrency=0.3), describe()
    space = family.genomes(description)
    for agent in agents(family, description, 30):
        assert space.decode(agent.genome[None]).lengths[0] == len(
            PlainProgram(family, space.to_json(agent.genome), 3).active
        )


def test_a_programs_key_changes_only_with_what_it_computes():
    def key(*nodes, output=3):
        agent = written(Cgp, describe(2, 1), nodes, [output])
        return agent.family.genomes(agent.description).program_keys(agent.genome[None])

    idle, base = ("sine", 0, 0, 0), key(("sine", 0, 0, 0), ("scale", 0, 1, 0.5))
    assert base == key(("add", 1, 1, 0.25), ("scale", 0, 0, 0.5)) == key(("scale", 0, 1, 0.5), idle, output=2)
    changed = [
        key(idle, node) for node in (("scale", 1, 1, 0.5), ("scale", 0, 1, 0.25), ("shift", 0, 1, 0.5))
    ]
    assert len({keys[0] for keys in (base, *changed)}) == 4


def test_a_predictor_gives_each_row_a_cleared_memory():
    family, description = Cgp(recurrency=0.8), describe()
    many, rows = agents(family, description, 5), observations(description, 19)
    outputs = Predictor(family.genomes(description), rows)(np.array([agent.genome for agent in many]))
    np.testing.assert_array_equal(outputs, [[agent.policy()(row) for row in rows] for agent in many])
    with pytest.raises(InputError, match=r"rows of shape \(n, 3\)"):
        Predictor(family.genomes(description), np.zeros((4, 2)))


@pytest.mark.parametrize(
    ("name", "description", "settings"),
    [
        ("cgp", describe(), {"weights": True}),
        ("cgp", describe(action=Space.choices(turn=3, fire=2)), {"history": 2, "rising_edge": True}),
        ("cgp", describe(SCREEN, action=Space.box(torque=(-2, 3))), {"retina": 2}),
        ("pcgp", describe(), {"readout": "pairs", "input_gain": 3}),
        ("mtcgp", describe(5), {}),
        ("mtcgp", describe(SCREEN), {"weights": False}),
        ("mtcgp", describe(SCREEN, action=Space.choices(button=18)), {}),
    ],
)
def test_an_export_gives_the_very_same_actions(name, description, settings):
    names = [function.name for function in FAMILIES[name].catalogue]
    family, seen = FAMILIES[name](recurrency=0.4, functions=names, **settings), observations(description, 6)
    for agent in agents(family, description, 12):
        np.testing.assert_array_equal(
            actions(exported(agent), seen), actions(agent.policy(), seen), strict=True
        )


def test_an_export_needs_only_numpy_and_holds_only_its_own_functions(tmp_path):
    agent = written(Cgp, describe(2, 1), [("sine", 1, 0, 0)], [2])
    (tmp_path / "program.py").write_text(source := agent.family.source(agent.description, agent.genome))
    code = "import sys, program; print(float(program.Policy()([0, 0.5])[0]), 'numba' in sys.modules)"
    assert python(code, cwd=tmp_path) == f"{float(agent.policy()([0, 0.5])[0])} False"
    assert "def sine" in source
    assert "def cosine" not in source


def test_no_name_from_a_file_becomes_code_in_an_export():
    name = 'x"""\nraise SystemExit  # \\'
    description = Description(
        observation=Space.box(**{name: (-1, 1)}), action=Space.box(**{name: (-1, 1)}), task=name
    )
    assert exported(written(Cgp, description, [("square", 0, 0, 0)], [1]))([0.5]) == 0.25


def test_a_summary_is_the_formula_and_names_the_inputs_read():
    nodes = [("subtract", 0, 2, 0), ("add_scaled", 3, 4, -0.5), ("square", 3, 0, 0)]
    agent = written(Cgp, describe(3, 2), nodes, [4, 5])
    assert agent.family.summary(agent.description, agent.genome).splitlines()[:5] == [
        "3 active nodes; reads 2 of 3 inputs: a, c",
        "n0 = clip(a - c)",
        "n1 = clip(n0 - 0.5 * last(n1))",
        "output out_0 = n1",
        "output out_1 = n0 ** 2",
    ]


def test_a_negative_number_is_bracketed_under_a_power():
    agent = written(Cgp, describe(1, 1), [("constant", 0, 0, -0.5), ("square", 1, 0, 0)], [2])
    heading, formula = agent.family.summary(agent.description, agent.genome).splitlines()
    assert "this program is blind" in heading
    assert formula == "output out_0 = (-0.5) ** 2"


def test_a_picture_has_a_box_for_each_input_read_node_and_output():
    agent = written(Cgp, describe(3, 1), [("add", 0, 4, 0), ("scale", 3, 0, 0.5)], [4])
    figure = Figure()
    agent.family.draw(agent.description, agent.genome, figure.subfigures())
    figure.draw_without_rendering()
    assert [text.get_text() for text in figure.axes[0].texts] == ["a", "add", "scale\np = 0.5", "out_0"]


def test_a_layout_has_arrows_point_right_and_boxes_apart():
    generator = np.random.default_rng(0)
    boxes = {key: Box("", "input" if key < 4 else "node") for key in range(30)}
    arrows = [Arrow(int(source), key) for key in range(4, 30) for source in generator.integers(key, size=2)]
    places = lay_out(boxes, arrows)
    assert all(places[arrow.source][0] < places[arrow.target][0] for arrow in arrows)
    assert len(set(places.values())) == len(boxes)


@pytest.mark.parametrize("name", ["cgp", "pcgp", "mtcgp"])
def test_a_file_keeps_the_genome(name, tmp_path):
    (agent,) = agents(FAMILIES[name](), describe(), 1)
    agent.save(tmp_path / "agent.json")
    np.testing.assert_array_equal(load(tmp_path / "agent.json").genome, agent.genome)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"outputs": [0.5]}, "4 output genes"),
        ({"outputs": [0, 0, 0, 1.5]}, "from 0 to 1"),
        ({"nodes": [[0.5] * 4] * 151}, "at most 150 nodes"),
        ({"nodes": [[0.5] * 3]}, "of 4 genes each"),
    ],
)
def test_a_damaged_genome_is_refused(damage, message):
    (agent,) = agents(Cgp(), describe(), 1)
    document = agent.to_json()
    document["genome"] |= damage
    with pytest.raises(InputError, match=re.escape(message)):
        Agent.from_json(document)


@pytest.mark.parametrize("name", ["cgp", "pcgp", "mtcgp"])
def test_no_gene_however_wrong_points_out_of_the_program(name):
    space, generator = FAMILIES[name](recurrency=0.5).genomes(describe()), np.random.default_rng(0)
    genomes = generator.choice([np.nan, np.inf, -np.inf, -3, 1e300, 0, 0.3, 1, 7], (200, *space.shape))
    program = space.decode(genomes)
    for instructions, length, outputs in zip(*program, strict=True):
        if length >= 0:
            steps = instructions[:length]
            assert np.concatenate([steps["x"], steps["y"], outputs]).max() < space.encoding.inputs + length
    assert -1 <= program.lengths.min() < program.lengths.max() <= space.max_nodes


def test_wrong_settings_are_refused():
    with pytest.raises(InputError, match="function 'mean'"):
        Cgp(functions=["add", "mean"])
    with pytest.raises(InputError, match="limit of 1 GB"):
        Mtcgp(nodes=10_000).controller(describe(Image(height=210, width=160, channels=3))).allocate(8)
