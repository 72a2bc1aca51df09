"""NmSGD and NmAdam against torch's optimisers and the thesis's equations, and their problem."""

import copy
import io
import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import SLOW, assert_same_run, python, random_agent
from torch import nn

from evolarium.agents import Agent
from evolarium.agents.agrn import Agrn
from evolarium.agents.agrn.modulation import INPUTS
from evolarium.agents.neuromodulation import MODULATED, NmAdam, NmSGD
from evolarium.agents.neuromodulation.layers import find_layers
from evolarium.agents.neuromodulation.moments import moments
from evolarium.core import InputError
from evolarium.core.seeds import FIRST_TEST_SEED, TRAINING, VALIDATION
from evolarium.evolution import evaluate, evolve, resume
from evolarium.evolution.baselines.isolation import Isolation
from evolarium.evolution.problems.network_training import NetworkTraining, load_cifar
from evolarium.evolution.problems.network_training.images import load_parts
from evolarium.evolution.problems.network_training.models import build_model
from evolarium.studies import run_study

pytestmark = pytest.mark.usefixtures("no_curves")
both = pytest.mark.parametrize("cls", [NmSGD, NmAdam])
TINY = {"models": ("mlp",), "widest": 8, "epochs": 1, "batch": 400}
ADAM = {"lr": 0.001, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}


@pytest.fixture(autouse=True)
def seeded():
    with Isolation(0).entered():
        yield


def agent_for(base, seed=0, scale="linear"):
    """Its concentrations change slowly, so they depend on all earlier steps."""
    task = NetworkTraining(base=base, scale=scale)
    return random_agent(task, "agrn", seed + 2, regulators=3, rescale="none", delta_range=(0.1, 0.2))


def small_model(dtype=torch.float32):
    return nn.Sequential(nn.Linear(5, 9), nn.Tanh(), nn.Linear(9, 4), nn.Tanh(), nn.Linear(4, 2)).to(dtype)


def loss_of(model, step=0):
    inputs = torch.randn(16, 5, generator=torch.Generator().manual_seed(step)).to(
        next(model.parameters()).dtype
    )
    return (model(inputs) - inputs[:, :2].sin()).abs().square().mean()


def fit(model, optimizer, steps):
    for step in steps:
        optimizer.zero_grad()
        loss_of(model, step).backward()
        optimizer.step()


def assert_same(first, second, tolerance=0.0):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=tolerance)


@pytest.mark.parametrize("weight_decay", [0, 0.01])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 2e-6), (torch.float64, 1e-13), (torch.complex128, 1e-12)]
)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (partial(NmSGD, fixed={"lr": 0.01, "momentum": 0}), partial(torch.optim.SGD, lr=0.01)),
        (
            partial(NmSGD, fixed={"lr": 0.02, "momentum": 0.9}),
            partial(torch.optim.SGD, lr=0.02, momentum=0.9),
        ),
        (partial(NmAdam, fixed=ADAM), torch.optim.Adam),
        (
            partial(NmAdam, fixed={"lr": 0.02, "beta1": 0.5, "beta2": 0.9, "eps": 0.01}),
            partial(torch.optim.Adam, lr=0.02, betas=(0.5, 0.9), eps=0.01),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Complex modules")
def test_with_fixed_hyper_parameters_they_equal_torchs(ours, theirs, dtype, tolerance, weight_decay):
    models = [model := small_model(dtype), copy.deepcopy(model)]
    for model, make in zip(models, (ours, theirs), strict=True):
        fit(model, make(model.parameters(), weight_decay=weight_decay), range(40))
    assert_same(*models, tolerance)


def test_an_agent_whose_outputs_are_constant_gives_torchs_sgd():
    """Tags that cancel leave each pair of outputs equal, which on the log scale is the least rate."""
    family, description = Agrn(), NetworkTraining(scale="log").description
    genome = family.genomes(description).from_json({"beta": 1, "delta": 1, "tags": [[0.5] * 3] * 17})
    models = [model := small_model(), copy.deepcopy(model)]
    fit(models[0], NmSGD(models[0].parameters(), Agent(family, description, genome)), range(10))
    fit(models[1], torch.optim.SGD(models[1].parameters(), lr=1e-3), range(10))
    assert_same(*models, 1e-6)


def features_of(tensor, location, size):
    magnitudes = (np.abs(each.detach().numpy()) for each in (tensor, tensor.grad))
    return [location, *(min(1, f(values)) for values in magnitudes for f in (np.mean, np.std)), size]


@both
def test_each_tensor_follows_its_own_copy_and_the_equations(cls):
    model, agent = small_model(torch.float64), agent_for(cls.base)
    model[4].bias.data.fill_(3.0)
    tensors, optimizer = list(model.parameters()), cls(model.parameters(), agent)
    policies, memories = [agent.policy() for _ in tensors], [[0.0] * 4 for _ in tensors]
    for step in range(8):
        optimizer.zero_grad()
        loss_of(model, step).backward()
        rows = [features_of(each, n // 2 / 2, (54, 40, 10)[n // 2] / 54) for n, each in enumerate(tensors)]
        before, rows = [each.detach().clone() for each in tensors], rows + [[0] * 6] * 2
        optimizer.step()
        for n, (tensor, used) in enumerate(zip(tensors, optimizer.last_step().values(), strict=True)):
            seen, chosen = np.split(list(used.values()), [len(INPUTS)])
            np.testing.assert_allclose(seen, [*rows[n], *rows[n + 2], 1], atol=1e-6)
            policies[n](seen)
            first, second = np.float64(policies[n].memory.outputs[:, 0]).reshape(-1, 2).T
            np.testing.assert_allclose(chosen, abs(first - second) / (first + second), atol=2e-7)
            (lr, *rest), memory, gradient = chosen, memories[n], tensor.grad
            if cls is NmSGD:
                change = memory[0] = rest[0] * memory[0] - lr * gradient
            else:
                for at, (beta, value) in enumerate(
                    zip(rest[:2] * 2, (gradient, gradient**2, 1, 1), strict=True)
                ):
                    memory[at] = beta * memory[at] + (1 - beta) * value
                change = -lr * memory[0] / memory[2] / ((memory[1] / memory[3]).sqrt() + rest[2])
            torch.testing.assert_close(tensor.detach() - before[n], change, rtol=1e-9, atol=1e-14)
    assert len({used["lr"] for used in optimizer.last_step().values()}) == len(tensors)


def test_the_log_scale_spans_the_stated_ranges():
    used = []
    for scale in ("linear", "log"):
        torch.manual_seed(0)
        fit(model := small_model(), optimizer := NmAdam(model.parameters(), agent_for("adam", 0, scale)), [0])
        used.append(list(optimizer.last_step()[0].values())[-4:])
    lr, beta1, beta2, eps = used[0]
    assert used[1] == pytest.approx([1e-4 * 1e3**lr, 1 - 0.02**beta1, 1 - 1e-3**beta2, 1e-8 * 1e6**eps])


@given(st.integers(0, 70), st.sampled_from([torch.float32, torch.float64, torch.float16, torch.complex64]))
def test_moments_are_those_of_the_magnitudes(count, dtype):
    tensor = (0.5 * torch.randn(count, 6, generator=torch.Generator().manual_seed(count))).to(dtype).T[::2]
    sizes = tensor.abs().double().numpy()
    assert moments([tensor])[0].tolist() == pytest.approx(
        (min(1, sizes.mean()), sizes.std()) if count else (0, 0), abs=1e-6
    )
    assert moments([tensor / 0])[0].tolist() == ([1, 1] if count else [0, 0])


def test_layers_are_found_by_shape_or_by_name():
    model = nn.Sequential(
        nn.Embedding(7, 4), nn.Conv1d(4, 6, 1, bias=False), nn.ReLU(), nn.Linear(6, 3), nn.LayerNorm(3)
    )
    assert find_layers(list(model.parameters())) == [[0], [1], [2, 3], [4, 5]]
    names, tensors = zip(*sorted(model.named_parameters(), key=lambda pair: "weight" in pair[0]), strict=True)
    assert find_layers(tensors, names) == [[2], [3], [4, 0], [5, 1]]


@both
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_saved_state_and_a_copy_go_on_to_the_same_bits(cls, dtype):
    model = small_model(dtype)
    fit(model, optimizer := cls(model.parameters(), agent_for(cls.base)), range(5))
    torch.save(optimizer.state_dict(), file := io.BytesIO())
    loaded, (copied, copied_optimizer) = copy.deepcopy(model), copy.deepcopy((model, optimizer))
    loaded_optimizer = cls(loaded.parameters())
    loaded_optimizer.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    for pair in ((model, optimizer), (loaded, loaded_optimizer), (copied, copied_optimizer)):
        fit(*pair, range(5, 10))
    assert_same(model, loaded)
    assert_same(model, copied)


def test_a_wrong_state_is_refused_and_changes_nothing():
    model = small_model()
    fit(model, optimizer := NmSGD(model.parameters(), agent_for("sgd")), [0])
    good, other = copy.deepcopy(optimizer.state_dict()), NmAdam(model.parameters()).state_dict()
    wrong = [
        (other, "modulating sgd"),
        (torch.optim.SGD(model.parameters()).state_dict(), "not that of an NmSGD"),
    ]
    for levels in ([0.5], [math.nan] * 7, "text"):
        wrong.append((damaged := copy.deepcopy(good), "7 finite concentrations"))
        damaged["state"][0]["concentrations"] = levels
    for state, message in wrong:
        with pytest.raises(InputError, match=message):
            optimizer.load_state_dict(state)
    torch.testing.assert_close(optimizer.state_dict()["state"], good["state"])


@both
def test_tensors_without_gradients_rest_and_so_do_their_copies(cls):
    model = small_model()
    model[0].requires_grad_(False)
    optimizer, frozen = cls(model.parameters(), agent_for(cls.base)), model[0].weight.clone()
    optimizer.step()
    assert optimizer.last_step() == {}
    fit(model, optimizer, range(3))
    before, bias = copy.deepcopy(optimizer.state_dict()["state"]), model[4].bias.clone()
    model[4].bias.grad = None
    optimizer.step()
    after = optimizer.state_dict()["state"]
    assert torch.equal(model[0].weight, frozen)
    assert torch.equal(model[4].bias, bias)
    assert {n: before[n]["concentrations"] == after[n]["concentrations"] for n in after} == {
        2: False,
        3: False,
        4: False,
        5: True,
    }
    assert optimizer.last_step()[3]["next gradient mean"] == 0 < optimizer.last_step()[3]["next mean"]


@both
def test_groups_schedulers_and_closures(cls):
    model, agent = small_model(), agent_for(cls.base)
    groups = [
        {"params": model[0].parameters(), "fixed": {"lr": 0.5}},
        {"params": model[2].parameters(), "lr": 0.0},
    ]
    optimizer, still = cls(groups, agent, lr_factor=0.1), model[2].weight.clone()
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    def closure():
        optimizer.zero_grad()
        (loss := loss_of(model)).backward()
        return loss

    assert loss_of(model) == optimizer.step(closure)
    scheduler.step()
    levels = optimizer.state_dict()["state"][0]["concentrations"]
    optimizer.add_param_group({"params": model[4].parameters()})
    assert optimizer.state_dict()["state"][0]["concentrations"] == levels
    optimizer.step(closure)
    used = optimizer.last_step()
    assert used[0]["lr"] == pytest.approx(0.025)
    assert [used[n]["location"] for n in (0, 2, 4)] == [0, 0.5, 1]
    assert torch.equal(model[2].weight, still)


@both
def test_a_model_of_many_kinds_of_tensor_learns(cls):
    layers = (
        nn.Embedding(12, 8, sparse=True),
        nn.GRU(8, 8, 2, batch_first=True),
        nn.BatchNorm1d(8),
        nn.Linear(8, 12),
    )
    embedding, recurrent, norm, last = layers
    gain, empty = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.zeros(0))
    optimizer = cls([*nn.ModuleList(layers).named_parameters(), ("gain", gain), ("empty", empty)])
    words, losses = torch.randint(12, (32, 2)), []
    for _ in range(100):
        optimizer.zero_grad()
        scores = gain * last(norm(recurrent(embedding(words))[0][:, -1])) + empty.sum()
        losses.append(nn.functional.cross_entropy(scores, words[:, 0]))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"agent": agent_for("sgd")}, "base='adam'"),
        (lambda: {"agent": Path(__file__).parent / "data/agents-v1/CartPole-pcgp.json"}, "CartPole"),
        (lambda: {"agent": "nowhere.json"}, "nowhere.json"),
        (lambda: {"agent": random_agent(NetworkTraining(base="adam"), "agrn", history=1)}, "history"),
        (lambda: {"fixed": {"momentum": 0.9}}, "unknown hyper-parameter"),
        (lambda: {"fixed": {"beta1": 1}}, "beta1"),
        (lambda: {"lr_factor": math.nan}, "lr_factor"),
        (lambda: {"weight_decay": -1}, "weight_decay"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        NmAdam(small_model().parameters(), **options())


def test_a_group_that_sets_a_hyper_parameter_in_torchs_way_is_refused():
    with pytest.raises(InputError, match="fixed"):
        NmSGD([{"params": small_model().parameters(), "momentum": 0.9}])


def test_torch_is_imported_only_when_asked_for():
    code = "import sys, evolarium.studies as s; s.STUDIES['neuromodulation'], s.STUDIES['learnability']"
    assert python(f"{code}; print('torch' in sys.modules)") == "False"


def test_the_models_have_the_sizes_that_the_thesiss_table_gives():
    def weights(*layers):
        return sum(inputs * outputs + outputs for inputs, outputs in layers)

    stem, head = weights((27, 64), (576, 128), (1152, 256), (2304, 512)), weights((4096, 4096), (4096, 10))
    expected = {
        "m0": weights((27, 32), (288, 32), (288, 64), (576, 64), (4096, 512), (512, 10)),
        "m1": stem + weights((2048, 4096)) + head,
        "m2": stem + weights((4608, 512), (512, 4096)) + head,
    }
    for name, count in expected.items():
        with torch.device("meta"):
            assert sum(each.numel() for each in build_model(name).parameters()) == count
        for shape in ((3, 32, 32), (1, 8, 8), (1, 1, 7)):
            assert build_model(name, shape, 3, 64)(torch.ones(2, *shape)).shape == (2, 3)


def write_cifar(folder, names, label_bytes, classes):
    """Records as the data set's page gives them: labels, then 1024 red, green and blue bytes, row by row."""
    folder.mkdir()
    for number, name in enumerate(names):
        with (folder / name).open("wb") as file:
            for index in range(10):
                file.write(bytes([19, (classes - 1 - index)][-label_bytes:]))
                file.write(
                    bytes([number] * 1024) + bytes(range(32)) * 32 + bytes(n // 32 for n in range(1024))
                )
    return folder


CIFAR_10 = [*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin"]


@pytest.mark.parametrize(
    ("folder", "names", "label_bytes", "classes"),
    [("cifar-10-batches-bin", CIFAR_10, 1, 10), ("cifar-100-binary", ["train.bin", "test.bin"], 2, 100)],
)
def test_cifar_is_read_and_trained_on(tmp_path, folder, names, label_bytes, classes):
    training, test = load_cifar(write_cifar(tmp_path / folder, names, label_bytes, classes))
    assert training.pixels.shape == (10 * len(names) - 10, 3, 32, 32)
    assert test.labels.tolist() == list(range(classes - 1, classes - 11, -1))
    assert test.pixels[4, :, 7, 20].tolist() == [len(names) - 1, 20, 7]
    problem = NetworkTraining(**TINY | {"data": str(tmp_path), "models": ("m2",)})
    # All ten test images are alike, so at most one label is right.
    assert evaluate(agent_for("sgd"), task=problem, episodes=1, workers=1) in (0, 0.1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "data_batch_3.bin.*cut short"),
        (lambda file: file.write_bytes(b"\x0a" + file.read_bytes()[1:]), "label 10"),
        (Path.unlink, "data_batch_3.bin"),
        (
            lambda file: file.with_name("data_batch_1.bin").rename(file.with_name("data_batch_1")),
            "binary version",
        ),
    ],
)
def test_damaged_cifar_files_are_refused(tmp_path, damage, message):
    damage(write_cifar(tmp_path / "cifar", CIFAR_10, 1, 10) / "data_batch_3.bin")
    with pytest.raises(InputError, match=message):
        load_cifar(tmp_path / "cifar")


def table(path, first, labels):
    path.write_text(
        "a,b,label\n" + "".join(f"{a},5,{label}\n" for a, label in zip(first, labels, strict=True))
    )
    return NetworkTraining(data=str(path), models=("mlp",), base="adam", scale="log", epochs=20)


def test_own_data_with_a_constant_column_is_learnt_and_bad_data_refused(tmp_path):
    agent, file = NmAdam([torch.zeros(1)]).agent, tmp_path / "rows.csv"
    assert evaluate(agent, task=table(file, [0, 1] * 20, "xy" * 20), episodes=1, workers=1) == 1
    for first, labels, message in (
        ([0, "nan"] * 5, "xy" * 5, "expected a finite number"),
        (range(10), "x" * 10, "classes, not 1"),
    ):
        with pytest.raises(InputError, match=message):
            evolve(table(file, first, labels), "agrn", workers=1)


@pytest.mark.parametrize(("fitness", "judged"), [("training", [0]), ("validation", [1]), ("both", [0, 1])])
def test_each_range_of_seeds_is_scored_on_its_own_images(fitness, judged):
    problem, agent, parts = NetworkTraining(**TINY, fitness=fitness), agent_for("sgd"), load_parts("digits")
    assert [len(images.labels) for images in parts] == [1078, 359, 360]
    score, generator = problem.scorer(agent.family), torch.get_rng_state()
    for seed, indices in ((TRAINING[0], judged), (VALIDATION[0], [1]), (FIRST_TEST_SEED, [2])):
        (training := problem.begin(parts, partial(NmSGD, agent=agent), seed)).epoch()
        assert score(agent.genome, seed) == np.mean([training.accuracy(parts[index]) for index in indices])
    assert torch.equal(generator, torch.get_rng_state())


def test_a_run_with_diverging_trainings_goes_on_and_resumes(tmp_path, monkeypatch):
    def reckless(parameters, agent):
        """Half of all agents get a rate that overflows."""
        return NmSGD(parameters, agent, lr_factor=1e30 if int(agent.genome.sum() * 1e6) % 2 else 1)

    monkeypatch.setitem(MODULATED, "sgd", reckless)
    options, rows = {"settings": {**TINY, "population": 12, "test_episodes": 2}, "workers": 1}, []
    run = evolve(
        "NetworkTraining", "agrn", evaluations=48, out=tmp_path / "whole", progress=rows.append, **options
    )
    assert rows[0]["failed"] > 0
    assert run.score > 0
    evolve("NetworkTraining", "agrn", evaluations=24, out=tmp_path / "parts", **options)
    resume(tmp_path / "parts", evaluations=48, workers=1)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    assert NmSGD(small_model().parameters(), tmp_path / "whole").agent.notes["score"] == run.score


@pytest.mark.parametrize(
    ("model", "seeds"), [("mlp", 2), pytest.param("mlp", 10, marks=SLOW), pytest.param("m2", 10, marks=SLOW)]
)
@pytest.mark.parametrize(
    ("cls", "base"), [(NmSGD, partial(torch.optim.SGD, lr=0.01)), (NmAdam, torch.optim.Adam)]
)
def test_the_shipped_agents_beat_the_defaults_on_a_model_and_seeds_they_never_saw(cls, base, model, seeds):
    assert model not in cls([torch.zeros(1)]).agent.description.constants["models"]
    problem, parts = NetworkTraining(models=(model,)), load_parts("digits")

    def accuracy(make, seed):
        training = problem.begin(parts, make, FIRST_TEST_SEED + seed)
        for _ in range(problem.epochs):
            training.epoch()
        return np.nan_to_num(training.accuracy(parts.test))

    assert sum(accuracy(cls, seed) - accuracy(base, seed) for seed in range(seeds)) > 0


def test_the_study_runs(tmp_path):
    report = run_study("neuromodulation", tmp_path, scale="quick", workers=1).read_text()
    assert report.count("| mlp (new) |") == 2
    assert all((tmp_path / f"{name}.png").is_file() for name in ("evolution", "accuracy", "behaviour-sgd"))
    NmAdam(small_model().parameters(), tmp_path / "nm_adam.json")


def test_parameters_without_names_are_paired_by_their_modules():
    model = nn.Sequential(nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Conv2d(4, 2, 3))
    model(torch.ones(2, 3, 6, 6)).sum().backward()
    for parameters in (model, model.parameters()):
        (optimizer := NmSGD(parameters, lr_factor=0)).step()
        assert [step["location"] for step in optimizer.last_step().values()] == [0, 0.5, 0.5, 1, 1]
