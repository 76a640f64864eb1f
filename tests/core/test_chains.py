import numpy as np
import pytest
from graphs import assert_same, random_chain
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import enumerate_exactly, joint_states

from factorgraph import CVB0, EP, VMP, Diagonal, Gibbs, Graph, GraphError, Known
from factorgraph.chains import sequences
from factorgraph.schedulers import Serial

run = Serial().run


@settings(max_examples=80)
@given(
    st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([0, 0.4]), st.sampled_from([None, VMP()]), st.booleans()
)
def test_chains_equal_enumeration(seed, tokens, zeros, algorithm, unrolled):
    g = random_chain(seed, tokens=min(tokens, 4) if seed % 5 == 0 else tokens, zeros=zeros)
    evidence, marginals = enumerate_exactly(g)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sequences, "WORTH_COMPILING", 0 if unrolled else np.inf)
        if evidence == -np.inf:
            with pytest.raises(GraphError, match="impossible"):
                run(g, algorithm)
            return
        posterior = run(g, algorithm)
    assert posterior.log_evidence == pytest.approx(evidence, abs=1e-9)
    for name, exact in marginals.items():
        np.testing.assert_allclose(posterior[name].mean(), exact, atol=1e-9)
    _, states, logs = joint_states(g)
    count = g.plates["token"].size
    paths, which = np.unique(states[:, :count], axis=0, return_inverse=True)
    chances = np.bincount(which.ravel(), np.exp(logs))
    assert chances[(paths == posterior["tag"].path()).all(axis=1)] == pytest.approx(chances.max())


@given(st.integers(0, 10**6))
def test_with_learned_tables_the_elbo_rises_to_below_the_evidence(seed):
    g, trace = random_chain(seed, learned=True, tokens=4), []
    run(g, VMP(), max_iterations=15, tolerance=0, callback=lambda progress: trace.append(progress.log_evidence()))
    assert np.all(np.diff(trace) > -1e-9)
    assert trace[-1] <= enumerate_exactly(g)[0] + 1e-9


@pytest.mark.parametrize("algorithm", [EP(), Gibbs(2)], ids=repr)
@pytest.mark.parametrize("seed", range(4))
def test_ep_and_gibbs_come_close_with_learned_tables(algorithm, seed):
    g = random_chain(seed, learned=True, tokens=5)
    posterior = run(g, algorithm, max_iterations=1000)
    np.testing.assert_allclose(posterior["tag"].mean(), enumerate_exactly(g)[1]["tag"], atol=0.07)


@pytest.mark.parametrize("algorithm", [None, Gibbs(2)], ids=repr)
def test_a_chain_under_a_latent_of_its_sequence(algorithm):
    g = Graph()
    two, sentences = g.plate("two", 2), g.plate("sentence", 2)
    tokens = g.plate("token", links={sentences: [0, 0, 0, 1, 1]})
    mood = g.categorical("mood", Known(two, [0.3, 0.7]), per=sentences)
    moves = Known(two, [[[0.7, 0.3], [0.4, 0.6]], [[0.5, 0.5], [0.6, 0.4]]], (mood, two))
    tag = g.chain("tag", Known(two, [0.5, 0.5]), moves, per=tokens, within=sentences)
    g.categorical("text", Known(two, [[0.9, 0.1], [0.2, 0.8]], tag), per=tokens, observed=[0, 0, 0, 1, 0])
    posterior = run(g, algorithm, max_iterations=1000)
    for name, exact in enumerate_exactly(g)[1].items():
        np.testing.assert_allclose(posterior[name].mean(), exact, atol=0.04)


def test_a_state_that_underflows_for_a_while_still_wins():
    g = Graph()
    two, tokens = g.plate("two", 2), g.plate("token", 60_001)
    tag = g.chain("tag", Known(two, [0.5, 0.5]), Known(two, np.eye(2)), per=tokens)
    g.categorical("text", Known(two, [[0.9, 0.1], [0.1, 0.9]], tag), per=tokens, observed=np.arange(60_001) >= 30_000)
    posterior = run(g)
    np.testing.assert_allclose(posterior["tag"].mean()[:, 1], 0.9, atol=1e-6)
    assert posterior["tag"].path().all()


def sentences(lengths, text=None):
    g = Graph()
    two, plate = g.plate("two", 2), g.plate("sentence", len(lengths))
    tokens = g.plate("token", links={plate: np.repeat(np.arange(len(lengths)), lengths)})
    moves = g.dirichlet("moves", over=two, per=two, prior=Diagonal(3))
    tag = g.chain("tag", g.dirichlet("first", over=two), moves, per=tokens, within=plate)
    g.categorical("text", g.dirichlet("usage", over=two, per=two, prior=Diagonal(4))[tag], per=tokens, observed=text)
    return g


@pytest.mark.parametrize("algorithm", [VMP(), EP()], ids=repr)
def test_steps_still_to_come_teach_nothing_and_are_forecast(algorithm):
    text = [0, 0, 1, 1, 1, 0]
    seen, longer = (
        run(sentences(*own), algorithm, tolerance=1e-11) for own in (([6], text), ([9, 4], text + [-1] * 7))
    )
    np.testing.assert_allclose(longer["moves"].pseudo_counts, seen["moves"].pseudo_counts)
    assert longer.log_evidence == pytest.approx(seen.log_evidence)
    np.testing.assert_allclose(longer["tag"].mean()[6], seen["tag"].mean()[5] @ seen["moves"].mean())
    np.testing.assert_allclose(longer["tag"].mean()[9], seen["first"].mean())


def test_the_two_recursions_agree_on_a_long_run(monkeypatch):
    g = sentences([40_000, 1, 0, 300], np.random.default_rng(0).integers(2, size=40_301))
    unrolled = run(g, max_iterations=3)
    monkeypatch.setattr(sequences, "WORTH_COMPILING", np.inf)
    assert_same(unrolled, run(g, max_iterations=3), 1e-6)


def test_samples_follow_the_first_and_the_transition():
    drawn = sentences([3] * 20_000).sample(0, {"first": [0.2, 0.8], "moves": [[0.9, 0.1], [0.3, 0.7]]})["tag"]
    np.testing.assert_allclose(drawn.reshape(-1, 3).mean(axis=0), [0.8, 0.58, 0.448], atol=0.01)


def test_what_has_no_path_or_cannot_be_served_is_named():
    g = sentences([3], [0, 1, 1])
    with pytest.raises(GraphError, match="CVB0 cannot serve 'tag'"):
        run(g, CVB0())
    steps = g.plate("step", links={"a": (g.plates["token"], [0]), "b": (g.plates["token"], [1])})
    g.categorical("switch", g.variables["tag"].at("a") ^ g.variables["tag"].at("b"), per=steps, observed=[1])
    with pytest.raises(GraphError, match="cannot serve 'switch', which joins two steps"):
        run(g, EP())
    g = sentences([3], [0, 1, 1])
    with pytest.raises(GraphError, match="only a chain has a path"):
        run(g, Gibbs())["tag"].path()
