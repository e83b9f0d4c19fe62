"""The race's own rules, on problems small enough to run anywhere."""

import csv
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import lassogrid
import race
from race import (
    batches,
    family_referee,
    forms,
    group_referee,
    jobs,
    ladder,
    quick_referee,
    resampling,
    tables,
    workloads,
)
from race.families import FAMILY_SOLVERS
from race.problem import Problem
from race.referee import judge
from race.results import OURS, Entry, Results
from race.solvers import SOLVERS, Task


@pytest.mark.parametrize("copies", [1, 20])
def test_referee_on_a_known_answer(orthogonal, copies):
    X, y = (array.repeat(copies, axis=0) for array in orthogonal)
    coef = csr_array([[2.5, 0.5], [0, 0], [np.nan, 0]])
    verdict = judge(Problem(X, y - 10), np.full(3, 0.5), coef)
    assert_allclose(verdict.objective, [1.75, 5, np.nan])
    assert_allclose(verdict.gap, [0, (5 / 6) ** 2, np.nan], atol=1e-14)


@pytest.mark.parametrize(
    "form", [name for name in forms.FORMS if name not in ("targets", "cv", "stability")]
)
@pytest.mark.parametrize("rows", [30, 400])
def test_referees_gap_is_tight_at_the_optimum_and_bounds_the_excess(form, rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 25)) + rng.standard_normal((rows, 1))
    X[:, ::2] *= -1  # so that some features can have positive coefficients
    raw = Problem(X, workloads.response(X, 12, rng))
    problem = forms.apply(f"toy+{form}", raw.standardized())
    lambdas = problem.grid(8)
    task = Task(problem, lambdas, "auto", 1, 0)
    coef = SOLVERS[OURS].coefficients(SOLVERS[OURS].call(task), task)
    best = judge(problem, lambdas, coef)
    assert np.abs(best.gap).max() < 1e-6
    if form != "ridge":
        penalised = coef[:, problem.factors > 0] if problem.factors is not None else coef
        sizes = abs(penalised).sum(axis=1)
        assert sizes[0] < 1e-12 < sizes[1]

    coef.data *= rng.uniform(0.8, 1.2, coef.nnz)
    worse = judge(problem, lambdas, coef)
    excess = 1 - best.objective / worse.objective
    assert excess.max() > 1e-4
    assert (worse.gap >= excess - 1e-12).all()


@pytest.mark.parametrize("family", forms.FAMILY_FORMS)
def test_the_other_families_referee_and_folds(family):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 40)) + rng.standard_normal((120, 1))
    raw = Problem(X, workloads.response(X, 12, rng)).standardized()
    problem, ours = forms.apply(f"toy+{family}", raw), FAMILY_SOLVERS[OURS]
    lambdas = problem.grid(30)[:12]
    coef = ours.path(problem, lambdas)
    best, gap = family_referee.Referee(problem, lambdas).judge(coef)
    assert -1e-12 < gap < 1e-6
    sizes = abs(coef) @ (np.arange(coef.shape[1]) % 41 < 40)
    assert sizes[0] < 1e-9 < sizes[1]

    coef.data *= rng.uniform(0.9, 1.1, coef.nnz)
    worse, gap = family_referee.Referee(problem, lambdas).judge(coef)
    assert 1e-4 < gap <= (1 - best / worse).max() + 1e-6

    folds = resampling.reference(forms.apply(f"toy+{family}+cv", raw), lambdas, ours.path)
    assert_allclose(ours.run(Task(folds.problem, lambdas, "", 1, 0)), folds.answer, rtol=1e-3)


@pytest.mark.parametrize("form", forms.GROUP_FORMS)
@pytest.mark.parametrize("rows", [30, 120])
def test_the_referee_of_groups(form, rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 40)) + rng.standard_normal((rows, 1))
    raw = Problem(X, workloads.response(X, 12, rng)).standardized()
    problem = forms.apply(f"toy+{form}", raw)
    lambdas = problem.grid(12)
    coef = FAMILY_SOLVERS[OURS].path(problem, lambdas)
    best, gap = group_referee.Referee(problem, lambdas).judge(coef)
    assert -1e-12 < gap < 1e-6
    sizes = abs(coef) @ (np.arange(coef.shape[1]) % 41 < 40)
    assert sizes[0] < 1e-9 < sizes[1]
    if problem.joint:
        peer = FAMILY_SOLVERS["lasso_path"].path(problem, lambdas)
        assert_allclose(group_referee.Referee(problem, lambdas).judge(peer)[0], best, rtol=1e-3)

    coef.data *= rng.uniform(0.9, 1.1, coef.nnz)
    worse, gap = group_referee.Referee(problem, lambdas).judge(coef)
    assert 1e-4 < gap <= (1 - best / worse).max() + 1e-6


def test_resampling_loops_agree_with_lassogrid():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 200))
    plain = Problem(X, workloads.response(X, 3, rng)).standardized()
    lambdas = plain.grid(60)

    def answer(solver, problem):
        return SOLVERS[solver].run(Task(problem, lambdas, "naive", 1, 0))

    folds = resampling.reference(forms.apply("toy+cv", plain), lambdas, SOLVERS[OURS].path)
    assert_allclose(answer(OURS, folds.problem), folds.answer, rtol=1e-9)
    assert_allclose(answer("LARS", folds.problem), folds.answer, rtol=1e-6)
    assert_allclose(answer("LassoCV", folds.problem), folds.answer, rtol=0.02)
    halves = resampling.reference(forms.apply("toy+stability", plain), lambdas, SOLVERS[OURS].path)
    assert 4 < halves.answer.sum() < 7  # the cap is 6
    assert_allclose(answer("LARS", halves.problem), halves.answer, atol=0.03)
    assert_allclose(answer(OURS, halves.problem), halves.answer, atol=0.2)


@pytest.mark.parametrize(
    ("form", "size", "peers"),
    [
        ("2000-ridge-loo", 20, ["RidgeCV"]),
        ("20000-ridge", 1, ["Ridge"]),
        ("10000-lasso", 1, ["Lasso", "sparse_encode"]),
        ("500-lasso-cv", 10, ["LassoCV"]),
    ],
)
def test_batches_agree_with_the_peers_and_a_wrong_one_is_caught(form, size, peers):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 20))
    make = forms.BATCH_FORMS[form]
    problem = make.func(6, *make.args[1:], Problem(X, X[:, 0] + X[::-1, 1]).standardized(), rng)
    referee = batches.Referee(problem)

    def saved(name):
        task = Task(problem, problem.grid(size), batches.modes(name, problem)[0], 1, 0)
        solver = batches.BATCH_SOLVERS[name]
        return solver.coefficients(solver.run(task), task)

    assert referee.judge(saved(OURS))[1] < 1e-6
    for peer in peers:
        assert referee.judge(saved(peer))[2] < 1e-3
    assert referee.judge(saved(OURS)[::-1])[2] > 0.1


def test_the_seed_sets_a_new_shapes_size_and_data():
    first, again, other = (workloads.load("polynomial", seed).X for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert first.shape != other.shape


def test_wrong_peers_are_ruled_out_and_losses_shown():
    ours = Entry("toy", 10, 5, 1024, OURS, seconds=2.0)
    results = Results()
    results.add(replace(ours, solver="LARS", status="wrong", seconds=0.1))
    results.add(replace(ours, solver="glmnet", status="capped", seconds=1.5))
    results.add(replace(ours, solver="adelie", seconds=1.0))
    table = tables.race(results, [ours], ["LARS", "glmnet", "adelie"], (5, 2))
    assert "| wrong (0.1) | > 1.5 | 1 |" in table
    assert "**0.50×, slower**" in table
    assert np.isnan(results.speed_up(replace(ours, status="uncertified")))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox", "joint"])
@pytest.mark.parametrize(
    ("structure", "per_row", "l1_ratio"), [("table", 0, 1), ("counts", 8, 0.5)]
)
def test_the_quick_referee_passes_an_answer_and_not_a_spoilt_one(
    family, structure, per_row, l1_ratio
):
    size = 3 if family == "binomial" else 1
    job = jobs.Job(0, structure, 150, 30, per_row, family, "enet", l1_ratio, size, 10, 0)
    problem, lambdas = job.build()
    referee = quick_referee.Referee(problem, lambdas)
    coef = (FAMILY_SOLVERS if problem.curved else SOLVERS)[OURS].path(problem, lambdas)[
        referee.rows
    ]
    assert referee.gap(coef) < 1e-6
    assert referee.gap(1.05 * coef) > 1e-4
    assert (referee.objectives(1.05 * coef) > referee.objectives(coef)).all()


def test_a_ladder_shows_a_step_and_a_spike_but_not_steady_growth():
    steady = 1.7 ** np.arange(12)
    assert_allclose(ladder.excesses(steady), 1)
    for raised in (np.arange(12) >= 5, np.arange(12) == 5):
        ratios = ladder.excesses(np.where(raised, 3, 1) * steady)
        assert (ratios.argmax(), ratios.max()) == (5, pytest.approx(3))


def run_race(folder, *arguments):
    command = [sys.executable, "-m", "race", "--suites", "coarse", "--workloads", "small"]
    places = (str(Path(package.__file__).parents[1]) for package in (lassogrid, race))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(places)}
    subprocess.run([*command, "--out", folder, *arguments], env=environment, check=True)
    with (folder / "race.csv").open() as stream:
        return {row["solver"]: row for row in csv.DictReader(stream)}


def test_a_race_and_a_rerun_against_it(tmp_path):
    first = run_race(tmp_path, "--peers", "LARS")
    assert {name: row["status"] for name, row in first.items()} == {OURS: "ok", "LARS": "ok"}
    assert float(first["LARS"]["excess"]) < 1e-6
    assert "LARS" in (tmp_path / "race.svg").read_text()

    again = run_race(tmp_path / "again", "--against", tmp_path)
    assert again["LARS"] == first["LARS"]
    assert "Not a race" in (tmp_path / "again" / "race.md").read_text()
