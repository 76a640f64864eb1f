import numpy as np
import pytest
from graphs import CONTINUOUS, assert_same, continuous_graph, random_gaussians
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import conditioned
from scipy import stats
from scipy.integrate import quad
from scipy.special import gammaln, ndtr

from factorgraph import CVB0, EP, VMP, Gibbs, Graph, GraphError, Known, choose
from factorgraph.continuous import forms, wiring
from factorgraph.continuous.quadrature import unknown_precision
from factorgraph.continuous.truncated import truncated
from factorgraph.schedulers import Serial

run = Serial().run


def moments(posterior):
    own = [posterior[name] for name in posterior.graph.reals]
    return np.concatenate([belief.mean() for belief in own]), np.concatenate([belief.variance() for belief in own])


@settings(max_examples=100)
@given(st.integers(0, 10**6))
def test_gaussian_trees_equal_the_closed_form(seed):
    g, algebra = random_gaussians(seed)
    posterior, (evidence, *exact) = run(g), conditioned(*algebra)
    np.testing.assert_allclose(moments(posterior), exact, atol=1e-6)
    assert posterior.log_evidence == pytest.approx(evidence, abs=1e-6)


@settings(max_examples=50)
@given(st.integers(0, 10**6), st.sampled_from([EP(), VMP()]))
def test_the_means_are_exact_around_loops_too(seed, algorithm):
    g, algebra = random_gaussians(seed, loops=True)
    np.testing.assert_allclose(moments(run(g, algorithm))[0], conditioned(*algebra)[1], atol=1e-6)


@pytest.mark.parametrize("kind", CONTINUOUS["vmp"])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_elbo_never_falls(kind, seed):
    trace = []
    run(
        continuous_graph(kind, seed)[0],
        VMP(),
        callback=lambda progress: trace.append((progress.iteration, progress.log_evidence())),
    )
    passes, rises = np.diff(trace, axis=0).T
    assert np.all(rises[passes == 1] > -1e-9)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("ratings", "quality"), ("robust", "quality"), ("skills", "skill"), ("ordinal", "cuts"), ("ability", "quality")],
)
def test_intervals_cover_what_was_planted(kind, name):
    g, planted = continuous_graph(kind, 3, n=2000, k=300)
    low, high = run(g, tolerance=1e-3)[name].interval(0.9)
    assert 0.83 < np.mean((low < planted[name]) & (planted[name] < high)) < 0.95


@pytest.mark.parametrize("kind", ["ratings", "probit", "skills", "ordinal"])
def test_working_in_runs_changes_nothing(kind, monkeypatch):
    g = continuous_graph(kind, k=2)[0]
    whole = run(g, tolerance=1e-9)
    monkeypatch.setattr(forms, "EDGES_PER_RUN", 1)
    monkeypatch.setattr(wiring, "THRESHOLDS_PER_RUN", 7)
    assert_same(whole, run(g, tolerance=1e-9), 1e-6)


@pytest.mark.parametrize("algorithm", [None, EP(), VMP()], ids=repr)
def test_the_weights_of_a_regression_have_their_joint_posterior(algorithm):
    rng, g = np.random.default_rng(0), Graph()
    x = np.column_stack([np.ones(50), rng.normal(100, 1, (50, 2))])
    y = x @ [3, 1, -1] + rng.normal(size=50)
    w = g.gaussian("w", 0, 1e-4, per=g.plate("feature", 3))
    observed = np.append(y[:-1], np.nan)
    g.gaussian("y", x @ w, 1, per=g.plate("row", 50), observed=observed)
    covariance, posterior = np.linalg.inv(x[:-1].T @ x[:-1] + 1e-4 * np.eye(3)), run(g, algorithm)
    np.testing.assert_allclose(posterior["w"].mean(), covariance @ x[:-1].T @ y[:-1], rtol=1e-6)
    np.testing.assert_allclose(posterior["w"].variance(), covariance.diagonal(), rtol=1e-6)
    assert posterior["y"].variance()[-1] == pytest.approx(1 + x[-1] @ covariance @ x[-1])


@pytest.mark.parametrize("algorithm", [EP(), VMP()], ids=repr)
def test_a_gamma_is_exact_where_it_is_conjugate(algorithm):
    g, y, waits = Graph(), np.array([1.0, -2, 0.5]), np.array([0.2, 3, 1])
    rows, precision = g.plate("row", 3), g.gamma("precision", 2, 3)
    g.gaussian("y", 0, 4 * precision, per=rows, observed=y, weights=[1, 2, 0])
    g.gamma("wait", 1.5, precision, per=rows, observed=waits)
    posterior, shape, rate = run(g, algorithm), 2 + 1.5 + 4.5, 3 + 2 * 9 + 4.2
    np.testing.assert_allclose([posterior["precision"].shape, posterior["precision"].rate], [[shape], [rate]])
    np.testing.assert_allclose(posterior["precision"].interval(0.8), stats.gamma([shape], scale=1 / rate).interval(0.8))
    density = 1.5 * np.log(2 / np.pi) + 0.5 * np.log(waits).sum() - 3 * gammaln(1.5) + 2 * np.log(3)
    assert posterior.log_evidence == pytest.approx(density + gammaln(shape) - shape * np.log(rate))
    np.testing.assert_allclose(posterior.predictive("y").variance(), rate / (shape - 1) / 4)
    lomax = stats.betaprime(1.5, shape, scale=rate)
    np.testing.assert_allclose(posterior.predictive("wait").mean(), lomax.mean())
    np.testing.assert_allclose(posterior.predictive("wait").variance(), lomax.var())


@pytest.mark.parametrize("algorithm", [None, VMP()], ids=repr)
def test_a_mixture_of_known_gaussians_is_bayes_rule(algorithm):
    g, x = Graph(), np.array([-1, 0.5, 4, np.nan])
    two, rows = g.plate("two", 2), g.plate("row", 4)
    z = g.categorical("z", Known(two, [0.7, 0.3]), per=rows)
    g.gaussian("x", choose(z, [0, 2]), choose(z, [1, 0.25]), per=rows, observed=x)
    posterior, joint = run(g, algorithm), [0.7, 0.3] * stats.norm([0, 2], [1, 2]).pdf(x[:3, None])
    np.testing.assert_allclose(posterior["z"].mean(), [*(joint / joint.sum(axis=1, keepdims=True)), [0.7, 0.3]])
    assert posterior.log_evidence == pytest.approx(np.log(joint.sum(axis=1)).sum())
    assert (posterior["x"].mean()[3], posterior["x"].variance()[3]) == pytest.approx((0.6, 1.9 + 0.84))


def test_a_latent_threshold_passes_messages_both_ways():
    g = Graph()
    x = g.gaussian("x", 0.3, 1)
    level = g.threshold("level", x, [-1, 1])
    g.categorical("view", Known(g.plate("two", 2), [[0.8, 0.2], [0.1, 0.9], [0.7, 0.3]], level), observed=1)
    posterior = run(g)

    def moment(power):
        weighted = zip((0.2, 0.9, 0.3), (-9, -1, 1), (-1, 1, 9), strict=True)
        return np.array([w * quad(lambda t: t**power * stats.norm(0.3).pdf(t), a, b)[0] for w, a, b in weighted])

    evidence, first, second = (moment(power).sum() for power in range(3))
    np.testing.assert_allclose(posterior["level"].mean()[0], moment(0) / evidence)
    assert posterior.log_evidence == pytest.approx(np.log(evidence))
    assert posterior["x"].mean()[0] == pytest.approx(first / evidence)
    assert posterior["x"].variance()[0] == pytest.approx(second / evidence - (first / evidence) ** 2)


@pytest.mark.parametrize("latent", [False, True])
def test_a_threshold_on_learned_noise_matches_a_grid(latent):
    g = Graph()
    x = g.gaussian("x", g.gaussian("centre", 0, 2), g.gamma("noise", 3, 2))
    above = g.threshold("above", x, [1], observed=None if latent else 1)
    if latent:
        g.categorical("view", Known(above.over, [[0.99, 0.01], [0, 1]], above), observed=1)
    posterior, (values, noise) = run(g), np.meshgrid(np.arange(-29.995, 30, 0.01), np.arange(0.005, 15, 0.01))
    weights = stats.gamma(3, scale=0.5).pdf(noise) * stats.norm(0, np.sqrt(0.5 + 1 / noise)).pdf(values)
    weights *= np.where(values > 1, 1, 0.01 * latent)
    assert posterior.log_evidence == pytest.approx(np.log(weights.sum() * 1e-4), abs=1e-3)
    for name, grid in (("x", values), ("noise", noise)):
        mean = np.average(grid, weights=weights)
        assert posterior[name].mean()[0] == pytest.approx(mean, rel=2e-3)
        assert posterior[name].variance()[0] == pytest.approx(np.average((grid - mean) ** 2, weights=weights), rel=0.01)


@pytest.mark.parametrize("cuts", [(-1, 1), (0, 0.2), (-1, -1)], ids=["wide", "narrow", "never between"])
def test_learned_cuts_match_their_posterior_on_a_grid(cuts):
    rng, g = np.random.default_rng(0), Graph()
    x = rng.normal(size=100)
    seen, rows = np.searchsorted(cuts, x + rng.normal(size=100)), g.plate("row", 100)
    learned = g.gaussian("cuts", 0, 0.1, per=g.plate("cut", 2))
    g.threshold("level", g.gaussian("felt", x, 1, per=rows), learned, per=rows, observed=seen)
    grid = np.linspace(-2.5, 2.5, 200)[np.array(np.triu_indices(200, 1))]
    below = np.concatenate(
        [np.zeros((1, 100, len(grid.T))), ndtr(grid[:, None] - x[:, None]), np.ones((1, 100, len(grid.T)))]
    )
    logs = np.log(np.diff(below, axis=0)[seen, np.arange(100)]).sum(axis=0) - 0.05 * (grid**2).sum(axis=0)
    chances, belief = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum(), run(g)["cuts"]
    np.testing.assert_allclose(belief.mean(), grid @ chances, atol=0.03)
    np.testing.assert_allclose(belief.variance(), grid**2 @ chances - (grid @ chances) ** 2, rtol=0.2)


def test_skills_reach_the_level_that_only_a_vague_prior_fixes():
    rng, g = np.random.default_rng(0), Graph()
    players, sides = g.plate("player", 30), rng.integers(30, size=(2, 3000)) * rng.integers(2, size=(2, 3000))
    games = g.plate("game", links={"a": (players, sides[0]), "b": (players, sides[1])})
    skill = g.gaussian("skill", 1500, 1e-6, per=players)
    lead = g.gaussian("lead", skill.at("a") - skill.at("b"), 1, per=games)
    g.threshold("won", lead, per=games, observed=rng.normal(size=3000) < (sides[0] - sides[1]) / 10)
    posterior = run(g)
    assert posterior.iterations < 40
    assert posterior["skill"].mean().mean() == pytest.approx(1500, abs=1e-4)


@pytest.mark.parametrize("algorithm", [EP(), VMP()], ids=repr)
def test_blank_rows_teach_nothing_and_shifting_the_data_shifts_the_result(algorithm):
    def fit(blank, shift):
        g, y = Graph(), np.append([1, 2, 4, 7, 8, 12], np.full(2 * blank, np.nan)).reshape(-1, 2) + shift
        groups = g.plate("group", len(y))
        own = g.gaussian("own", g.gaussian("centre", shift, 0.01), g.gamma("alike", 6, 18), per=groups)
        g.gaussian("y", own, g.gamma("noise", 3, 3), per=(groups, g.plate("repeat", 2)), observed=y)
        return run(g, algorithm)

    few, many = fit(0, 0), fit(50, 1e7)
    assert many.log_evidence == pytest.approx(few.log_evidence, abs=1e-5)
    np.testing.assert_allclose(many["own"].mean()[:4] - 1e7, [*few["own"].mean(), *few["centre"].mean()], atol=1e-4)
    spread = few["centre"].variance() + few["alike"].rate / (few["alike"].shape - 1)
    np.testing.assert_allclose(many["own"].variance()[3], spread, rtol=1e-4)


@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_the_difference_of_two_instances_allows_for_what_they_share(seed):
    g, (coupling, constant, precision, values) = random_gaussians(seed)
    one, other = np.random.default_rng(seed).choice(6, 2, replace=False)
    firsts, gap = np.cumsum([0, *(node.per.size for node in g.reals.values())]), np.zeros(len(constant) + 1)
    gap[firsts[[one, other]]] = 1, -1
    wider = np.vstack([np.pad(coupling, ((0, 0), (0, 1))), gap])
    _, mean, variance = conditioned(
        wider, np.append(constant, 0), np.append(precision, 1e12), np.append(values, np.nan)
    )
    found = run(g)[g.reals[f"x{one}"][0] - g.reals[f"x{other}"][0]]
    assert (found.mean()[0], found.variance()[0]) == pytest.approx((mean[-1], variance[-1]), abs=1e-6)


def test_a_choice_between_no_effect_and_a_learned_one():
    g = Graph()
    there, effect = g.categorical("there", Known(g.plate("two", 2), [0.5, 0.5])), g.gaussian("effect", 0, 0.1)
    g.gaussian("y", choose(there, [0, effect]), 1, per=g.plate("row", 30), observed=np.full(30, 2.0))
    assert run(g)["there"].mean()[0, 1] > 0.999


def test_a_prediction_with_no_variance_has_the_right_interval():
    g = Graph()
    g.threshold("far", g.gaussian("x", 0, g.gamma("precision", 1, 1)), [100])
    np.testing.assert_allclose(np.ravel(run(g)["x"].interval(0.9)), stats.t(2).interval(0.9))
    assert run(g)["far"].mean()[0, 1] < 1e-4


def test_thresholds_that_contradict_each_other_are_an_error():
    g = Graph()
    x = g.gaussian("x", 0, 1)
    g.threshold("high", x, [1], observed=1)
    g.threshold("positive", x, [0], observed=0)
    with pytest.raises(GraphError, match="'(high|positive)' at position 0 is impossible"):
        run(g)


@pytest.mark.parametrize(
    ("kind", "algorithm", "said"),
    [
        ("ratings", EP(), "EP cannot serve 'y', which multiplies"),
        ("mixture", EP(), "EP cannot serve 'y', in which the latent 'z' chooses"),
        ("ordinal", VMP(), "VMP cannot serve 'y', unless its cuts are fixed"),
        ("ability", VMP(), "VMP cannot serve 'knows'"),
        ("skills", CVB0(), "CVB0 cannot serve 'skill', which is continuous"),
        ("skills", Gibbs(), "Gibbs cannot serve 'quality', which is continuous"),
    ],
)
def test_what_an_algorithm_cannot_serve_is_refused_by_name(kind, algorithm, said):
    with pytest.raises(GraphError, match=said):
        run(continuous_graph(kind)[0], algorithm)


def test_samples_follow_the_expressions():
    g = Graph()
    rows = g.plate("row", 50_000)
    a, b, t = g.gaussian("a", 2, 1, per=rows), g.gaussian("b", 3, 4, per=rows), g.gamma("t", 5, 2, per=rows)
    y = g.gaussian("y", a * b - 1, 2 * t, per=rows)
    g.threshold("high", y - a * b, [-1], per=rows)
    drawn, predicted = g.sample(0), run(g)["y"]
    assert (predicted.mean()[0], predicted.variance()[0]) == pytest.approx((5, 10.25 + 0.25))
    assert (drawn["y"].mean(), drawn["y"].var(), drawn["high"].mean()) == pytest.approx((5, 10.5, 0.5), rel=0.03)


@pytest.mark.parametrize("bounds", [(-1, 2), (3, np.inf), (-np.inf, -30), (150, np.inf), (0.5, 0.5001), (-201, -200)])
def test_truncated_moments_match_quadrature(bounds):
    near, far = sorted(bounds, key=abs)
    end = np.clip(far - near, -40 / max(abs(near), 4), 40 / max(abs(near), 4))
    zero, one, two = (quad(lambda t, n=n: t**n * np.exp(-near * t - t * t / 2), 0, end, epsabs=0)[0] for n in range(3))
    mass, mean, variance = (own[0] for own in truncated(*np.array(bounds, float)[:, None]))
    assert mass == pytest.approx(np.log(abs(zero)) + stats.norm.logpdf(near))
    assert (mean - near, variance) == pytest.approx((one / zero, two / zero - (one / zero) ** 2), rel=1e-3)


@given(st.integers(0, 10**6))
def test_the_quadrature_over_a_precision_matches_a_fine_grid(seed):
    rng = np.random.default_rng(seed)
    centre, (spread, scale, shape, rate) = rng.normal(0, 5), np.exp(rng.normal(0, 2, 4))
    logs = np.linspace(-70, 20, 200_001)
    tau = np.exp(logs)
    terms = (
        stats.gamma(shape, scale=1 / rate).logpdf(tau)
        + logs
        + stats.norm(0, np.sqrt(spread + 1 / scale / tau)).logpdf(centre)
    )
    weights = np.exp(terms - terms.max())
    found = unknown_precision(*np.array([[centre, spread, scale, 1, shape, rate]]).T.copy())[:, 0]
    assert found[0] == pytest.approx(terms.max() + np.log(weights.sum() * (logs[1] - logs[0])), abs=1e-5)
    assert found[4] == pytest.approx(weights @ tau / weights.sum(), rel=1e-4)
