"""The AGRN against traces of the authors' C++ program, and GRNEAT's operators against their definitions."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolarium.agents.agrn import Agrn
from evolarium.agents.agrn.variation import Mutation, cross, genome_distance, mutate, new_alignment
from evolarium.core.block import all_lanes, new_block
from evolarium.core.compiler.jit import bind
from evolarium.core.simd import WIDTH
from evolarium.core.streams import STREAM

REFERENCE = json.loads((Path(__file__).parent / "data" / "agrn_traces.json").read_text())
VARIANTS = set(itertools.product((0, 1), range(3), range(3), (0, 1)))


def variant(s, a, f, n, **settings):
    return Agrn(tags=("integer", "real")[s], affinity=a, influence=f, normalization=n, **settings)


def simulate(family, stored, dtype=np.float64, neighbours=()):
    """Lane 0's concentrations after each of the genome's inputs."""
    sizes = stored["n_in"], stored["n_out"]
    space, network = family.genome_space(*sizes), family.network(*sizes, dtype)
    genomes = [
        space.from_json({key: each[key] for key in ("beta", "delta", "tags")})
        for each in (stored, *neighbours)
    ]
    block, memory = new_block(WIDTH, *sizes), network.allocate(WIDTH)
    block = block._replace(observations=block.observations.astype(dtype), actions=block.actions.astype(dtype))
    block.genomes[: len(genomes)] = range(len(genomes))
    arguments = network.decode(np.array(genomes)), memory, block, all_lanes(len(genomes))
    bind(network.reset, arguments)()
    rows = []
    for inputs in stored["inputs"]:
        block.observations[:] = np.array(inputs)[:, None]
        bind(network.act, arguments)()
        rows.append(network.concentrations(memory).copy())
    return np.array(rows)


def test_all_36_variants_match_the_reference_traces():
    covered = set()
    for trace in REFERENCE["traces"]:
        covered.add(choices := tuple(trace[key] for key in "safn"))
        ours = simulate(variant(*choices, maximum=trace["umax"]), REFERENCE["genomes"][trace["genome"]])
        np.testing.assert_allclose(
            ours, trace["c"], rtol=0, atol=1e-9, err_msg=f"{choices} {trace['genome']}"
        )
    assert covered == VARIANTS


def test_float32_stays_near_float64():
    stored = REFERENCE["genomes"]["real_b"]
    np.testing.assert_allclose(simulate(Agrn(), stored, np.float32), simulate(Agrn(), stored), atol=1e-5)


def made_up(seed, regulators, inputs=3, outputs=2):
    generator = np.random.default_rng(seed)
    tags, signal = generator.random((inputs + outputs + regulators, 3)), generator.random((15, inputs))
    return {
        "n_in": inputs,
        "n_out": outputs,
        "beta": 0.9,
        "delta": 1.4,
        "tags": tags.tolist(),
        "inputs": signal,
    }


@pytest.mark.parametrize("regulators", [0, 6, 7, 23, 50])
@pytest.mark.parametrize("maximum", ["code", "thesis"])
def test_large_networks_follow_the_equations(regulators, maximum):
    stored = made_up(regulators, regulators)
    tags, count = np.array(stored["tags"]), 5 + regulators
    influences = []
    for tag in (1, 2):
        distance = abs(tags[:, tag, None] - tags[:, 0])
        influences.append(
            np.exp(0.9 * (1 - distance) - (distance.max() if maximum == "code" else 1 - distance.min()))
        )
    weights = np.delete(influences[0] - influences[1], [3, 4], axis=0)[:, 3:]
    levels, expected = np.full(count - 3, 0.5), []
    for inputs in stored["inputs"]:
        levels = np.maximum(0, levels + 1.4 / count * np.concatenate([inputs, levels[2:]]) @ weights)
        expected.append(levels := levels / (levels.sum() or 1))
    np.testing.assert_allclose(simulate(Agrn(maximum=maximum), stored), expected, atol=1e-12)


def test_larger_neighbours_change_no_bit():
    small, others = made_up(0, 2), [made_up(1, 30), made_up(2, 0)]
    np.testing.assert_array_equal(
        simulate(Agrn(), small, np.float32, others), simulate(Agrn(), small, np.float32)
    )


def genome(space, seed, regulators):
    generator = np.random.default_rng(seed)
    tags = generator.random((5 + regulators, 3))
    tags = np.floor(tags * 33) if space.encoding.integer_tags else tags
    return space.from_json(
        {"beta": generator.uniform(0.5, 2), "delta": generator.uniform(0.5, 2), "tags": tags.tolist()}
    )


def stream(seed):
    return np.array([(seed,)], STREAM)[0]


def distance(space, first, second):
    return genome_distance(space.encoding, first, second, math.inf, new_alignment(len(first)))


def test_protein_distance_check_value():
    space = Agrn().genome_space(1, 1)
    pair = [
        space.from_json({"beta": 1, "delta": 1, "tags": [tags, [0, 0, 0]]})
        for tags in ([0.1, 0.2, 0.3], [0.6, 0.9, 0.1])
    ]
    assert distance(space, *pair) * 4 == pytest.approx(0.4875)


@given(st.integers(0, 10**6), st.integers(0, 12), st.integers(0, 12), st.sampled_from(["real", "integer"]))
def test_distance_follows_its_definition(seed, first_size, second_size, tags):
    space = Agrn(tags=tags).genome_space(3, 2)
    first, second = genome(space, seed, first_size), genome(space, seed + 1, second_size)
    apart = abs(first[1:, None] - second[None, 1:]) @ [0.75, 0.125, 0.125] / space.encoding.tag_range
    total = abs(first[0, :2] - second[0, :2]).sum() / 1.5 + np.trace(apart[:5, :5])
    pairs = apart[5 : 5 + first_size, 5 : 5 + second_size]
    for _ in range(min(pairs.shape)):
        row, column = np.unravel_index(pairs.argmin(), pairs.shape)
        total += pairs[row, column]
        pairs[row], pairs[:, column] = np.inf, np.inf
    total += math.sqrt(3) * abs(first_size - second_size)
    assert distance(space, first, second) == pytest.approx(total / (7 + max(first_size, second_size)))


@pytest.mark.parametrize("tags", ["real", "integer"])
def test_heavily_mutated_genomes_stay_valid(tags):
    space = Agrn(tags=tags, max_regulators=4).genome_space(3, 2)
    mutant, random, sizes = genome(space, 0, 1), stream(1), set()
    for _ in range(2000):
        mutate(space.encoding, Mutation(0.3, 0.3, 3.0, 0.5, 0.5), mutant, random)
        np.testing.assert_array_equal(space.from_json(space.to_json(mutant)), mutant)
        assert ((mutant[0, :2] >= 0.5) & (mutant[0, :2] <= 2)).all()
        assert tags == "real" or not (mutant[1:] % 1).any()
        sizes.add(mutant[0, 2])
    assert sizes == {5, 6, 7, 8, 9}


def test_mutation_has_the_stated_rates():
    space, random = Agrn().genome_space(3, 2), stream(2)
    parent = genome(space, 0, 5)
    children = np.array([parent] * 4000)
    for child in children:
        mutate(space.encoding, Mutation(0.5, 0.25, 3.0, 0.0, 0.05), child, random)
    growth = children[:, 0, 2] - 10
    assert [np.mean(growth == change) for change in (1, -1, 0)] == pytest.approx([0.5, 0.25, 0.25], abs=0.02)
    assert (children[growth == 0] != parent).sum(axis=(1, 2)).mean() == pytest.approx(3, abs=0.15)


def test_crossover_mixes_aligned_proteins_and_takes_the_rest_from_one_parent():
    space, random = Agrn().genome_space(1, 1), stream(3)
    fixed, shared = [[0.1, 0.1, 0.1], [0.2, 0.2, 0.2]], 0.5
    first, second = (
        space.from_json({"beta": beta, "delta": beta, "tags": fixed + [[tag] * 3 for tag in regulators]})
        for beta, regulators in ((0.6, [shared, 0.0]), (1.9, [1.0, 0.8, shared + 0.1]))
    )
    outcomes, rates = set(), set()
    for _ in range(200):
        child = np.zeros_like(first)
        cross(space.encoding, (first, second), 0.15, child, new_alignment(len(first)), random)
        outcomes.add(tuple(sorted(tags[0] for tags in space.to_json(child)["tags"][2:])))
        rates.add(tuple(child[0, :2]))
    assert outcomes == {(0.0, 0.5), (0.0, 0.6), (0.5, 0.8, 1.0), (0.6, 0.8, 1.0)}
    assert len(rates) == 4
