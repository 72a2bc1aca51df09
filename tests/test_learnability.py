"""The differentiable AGRN: the module against the compiled network, and the learner against autograd."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same_run

from evolarium.agents import Agent, load
from evolarium.agents.agrn import Agrn
from evolarium.agents.agrn.learning import DIFFERENTIABLE, Learner
from evolarium.agents.differentiable import DifferentiableAgrn
from evolarium.core import InputError
from evolarium.core.block import all_lanes
from evolarium.core.compiler.jit import bind
from evolarium.core.seeds import FIRST_TEST_SEED, TRAINING, VALIDATION
from evolarium.evolution import evaluate, evolve, resume
from evolarium.evolution.optimizers.grneat import Grneat
from evolarium.evolution.problems.learned_regression import LearnedRegression
from evolarium.studies import run_study

pytestmark = pytest.mark.usefixtures("no_curves")
FAMILIES = st.builds(
    DIFFERENTIABLE.replace,
    initial_concentration=st.sampled_from(["even", 0.5, 0.0]),
    warm_up=st.integers(0, 3),
    delta_range=st.sampled_from([(0.05, 2), (10, 40)]),
)


def random_module(seed, inputs=3, outputs=2, regulators=4, family=DIFFERENTIABLE):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return DifferentiableAgrn(inputs, outputs, regulators, family, dtype=torch.float64)


def compiled_outputs(family, genomes, sequence, outputs):
    """Steps x genomes x outputs."""
    network = family.network(sequence.shape[1], outputs, np.float64)
    block, lanes = network.new_block(len(genomes)), all_lanes(len(genomes))
    block.genomes[: len(genomes)] = lanes
    arguments = network.decode(genomes), network.allocate(len(block.genomes)), block, lanes
    bind(network.reset, arguments)()
    rows, act = [], bind(network.act, arguments)
    for inputs in sequence:
        block.observations[:] = inputs[:, None]
        act()
        rows.append(block.actions.T[: len(genomes)].copy())
    return np.array(rows)


@settings(max_examples=25)
@given(st.integers(0, 10**6), FAMILIES, st.sampled_from([1, 11]))
def test_the_module_equals_the_compiled_network(seed, family, count):
    modules = [random_module(seed + n, regulators=(seed + 5 * n) % 13, family=family) for n in range(count)]
    sequence = np.random.default_rng(seed).random((6, 3))
    expected = compiled_outputs(family, np.array([module.genome() for module in modules]), sequence, 2)
    for lane, module in enumerate(modules):
        np.testing.assert_allclose(
            module.unroll(torch.tensor(sequence)).detach(), expected[:, lane], atol=1e-11
        )
        np.testing.assert_allclose(module(torch.tensor(sequence))[0].detach(), expected[0, lane], atol=1e-12)


def test_one_step_worked_by_hand():
    family = DIFFERENTIABLE.replace(warm_up=0)
    genes = {"beta": 2.0, "delta": 1.5, "tags": [[0.5, 0.2, 0.9], [0.2, 0.0, 1.0], [0.9, 0.4, 0.4]]}
    genome = family.genome_space(1, 1).from_json(genes)
    # The regulator's tags cancel. The input moves (1.5 / 3) * 0.6 * (1 - exp(-1.4)) from it to the output.
    expected = (1 / 3 + 0.3 * (1 - np.exp(-1.4))) / (2 / 3)
    assert compiled_outputs(family, genome[None], np.array([[0.6]]), 1).item() == pytest.approx(expected)


def test_warm_up_is_steps_without_input():
    genomes, sequence = random_module(0).genome()[None], np.random.default_rng(0).random((4, 3))
    warmed = compiled_outputs(Agrn(warm_up=3), genomes, sequence, 2)
    np.testing.assert_array_equal(
        warmed, compiled_outputs(Agrn(), genomes, np.vstack([np.zeros((3, 3)), sequence]), 2)[3:]
    )


@pytest.mark.parametrize("seed", range(3))
def test_gradients_match_finite_differences(seed):
    module = random_module(seed)
    inputs = torch.rand(5, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    names, values = zip(*module.named_parameters(), strict=True)

    def call(inputs, *values):
        return torch.func.functional_call(module, dict(zip(names, values, strict=True)), (inputs,))

    assert torch.autograd.gradcheck(call, (inputs.requires_grad_(), *values))
    assert torch.autograd.gradcheck(module.unroll, (inputs,))
    assert all(gradient.any() for gradient in torch.autograd.grad(module(inputs).square().sum(), values))


def test_a_network_whose_proteins_all_vanish_has_finite_gradients():
    module = random_module(0, 1, 1, 0, DIFFERENTIABLE.replace(warm_up=0))
    module.load_state_dict(
        {"tags": torch.tensor([[0, 1.0, 0], [0, 0, 0]]), "beta": torch.tensor(2), "delta": torch.tensor(2)}
    )
    (output := module(torch.ones(1, dtype=torch.float64))).backward()
    assert output.item() == 0
    assert all(parameter.grad.isfinite().all() for parameter in module.parameters())


@settings(max_examples=12)
@given(st.integers(0, 10**6), FAMILIES, st.integers(1, 5), st.sampled_from([1e-3, 0.05]))
def test_the_compiled_learner_follows_autograd_and_adam(seed, family, regulators, rate):
    """The larger rate takes genes past their limits."""
    module, generator = random_module(seed, regulators=regulators, family=family), np.random.default_rng(seed)
    samples, wanted = generator.random((23, 3)), generator.random((23, 2))
    learner, adam = Learner(family, module.genome(), 3, 2), torch.optim.Adam(module.parameters(), rate)

    def loss(rows):
        return torch.nn.functional.mse_loss(module(torch.tensor(samples[rows])), torch.tensor(wanted[rows]))

    for epoch in range(3):
        learner.epoch(samples, wanted, np.random.default_rng(epoch), 10, rate)
        for rows in np.split(np.random.default_rng(epoch).permutation(23), [10, 20]):
            adam.zero_grad()
            loss(rows).backward()
            adam.step()
    np.testing.assert_allclose(learner.genome(), module.genome(), atol=1e-7)
    assert learner.error(samples, wanted) == pytest.approx(loss(slice(None)).item())


def test_a_module_goes_to_an_agent_file_and_back(tmp_path):
    module, description = random_module(1, 10, 1), LearnedRegression().description
    module.to_agent(description).save(tmp_path / "agent.json")
    before = torch.get_rng_state()
    again = DifferentiableAgrn.from_agent(tmp_path / "agent.json", torch.float64)
    assert torch.equal(before, torch.get_rng_state())
    assert all(
        torch.equal(a, b) and b.requires_grad
        for a, b in zip(module.parameters(), again.parameters(), strict=True)
    )
    assert DifferentiableAgrn.from_agent(tmp_path / "agent.json")(torch.ones(7, 2, 10)).shape == (7, 2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DifferentiableAgrn(2, 1, family=Agrn()), "needs affinity=0, not 1"),
        (lambda: DifferentiableAgrn(0, 1), "at least one input"),
        (lambda: DifferentiableAgrn(1, 1, 10**9), "max_regulators"),
        (lambda: DifferentiableAgrn(2, 1)(torch.ones(4, 3)), "expected 2 inputs"),
        (lambda: DifferentiableAgrn(2, 1).to_agent(LearnedRegression().description), "10 inputs"),
        (
            lambda: Learner(DIFFERENTIABLE, random_module(0).genome(), 3, 2).error(
                np.ones((4, 2)), np.ones((4, 2))
            ),
            "shapes",
        ),
        (lambda: evolve("LearnedRegression", "agrn", settings={"input_gain": 2}), "input_gain"),
        (lambda: evolve("LearnedRegression", "agrn", settings={"history": 1}), "history"),
        (lambda: evolve("LearnedRegression", "mlp"), "takes agrn"),
        (lambda: Grneat.Options(threshold=0.6, threshold_range=(0.03, 0.5)), "threshold_range"),
    ],
)
def test_wrong_calls_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_species_radius_stays_within_its_range():
    space = Agrn().genome_space(3, 2)
    search = Grneat(
        space, population=40, min_species_size=4, threshold_step=0.2, threshold_range=(0.25, 0.35)
    )
    for _ in range(8):
        search.tell(search.ask()[:, 0, 0])
    assert set(search.thresholds[: search.species_count]) <= {0.25, 0.3, 0.35}


def test_each_range_of_seeds_is_scored_on_its_own_rows_and_the_policy_agrees():
    problem = LearnedRegression(epochs=2)
    agent = random_module(3, 10, 1).to_agent(problem.description)
    score = problem.scorer(agent.family)
    for seed, (features, targets) in zip(
        (TRAINING[0], VALIDATION[0], FIRST_TEST_SEED), problem.parts(), strict=True
    ):
        policy, predictions = problem.taught(agent, seed).policy(), []
        for row in features:
            policy.reset(0)
            predictions.append(policy(row))
        assert score(agent.genome, seed) == pytest.approx(
            1 - np.square((predictions - targets) / np.ptp(problem.parts()[0].targets)).mean(), abs=1e-6
        )


def test_a_run_resumes_and_its_champion_is_as_it_was_born(tmp_path):
    options = {"preset": "paper", "settings": {"epochs": 1}, "workers": 1}
    run = evolve("LearnedRegression", "agrn", evaluations=200, out=tmp_path / "whole", **options)
    evolve("LearnedRegression", "agrn", evaluations=100, out=tmp_path / "parts", **options)
    resume(tmp_path / "parts", evaluations=200, workers=1)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    champion = load(tmp_path / "whole")
    assert isinstance(champion, Agent)
    assert tuple(evaluate(champion, episodes=8, workers=1)) == run.result.returns
    assert evaluate(champion, episodes=1, task=LearnedRegression(epochs=0), workers=1) < run.score


def write_table(path, columns):
    np.savetxt(
        path, np.column_stack(columns), delimiter=",", header=",".join("abcde"[: len(columns)]), comments=""
    )
    return LearnedRegression(data=str(path))


def test_own_data_with_a_constant_column_is_learnt(tmp_path):
    x = np.random.default_rng(0).random(100)
    problem = write_table(tmp_path / "line.csv", [x, np.full(100, 7.0), 1 - x, 3 * x - 1])
    assert 1 - evolve(problem, "agrn", evaluations=300, workers=1).score < x.var() / 2


@pytest.mark.parametrize(
    ("column", "message"), [([1, 2, np.nan, 4, 5, 6], "expected a finite number"), ([2] * 6, "same target")]
)
def test_bad_data_is_refused(tmp_path, column, message):
    with pytest.raises(InputError, match=message):
        evolve(write_table(tmp_path / "bad.csv", [range(6), column]), "agrn", workers=1)


def test_the_study_runs(tmp_path):
    report = run_study("learnability", tmp_path, scale="quick", workers=1).read_text()
    assert "| 10 epochs |" in report
    assert "nan" not in report
    assert (tmp_path / "evolution.png").is_file()
