"""Infer.NET's published figures, and the examples of its guide and of Model-Based Machine Learning, as graphs."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from factorgraph import EP, VMP, Diagonal, Graph, Known, Switch, choose
from factorgraph.schedulers import Serial, SharedVariables

both = pytest.mark.parametrize("cut", [False, True], ids=["serial", "cut"])


def run(g, algorithm, cut, plate):
    return (SharedVariables(plate, n_jobs=2, sub_models=2) if cut else Serial()).run(g, algorithm)


def to_four_digits(*arrays):
    return [float(f"{value:.4g}") for value in np.ravel(arrays)]


@both
def test_a_truncated_gaussian(cut):
    def graph(cuts):
        g = Graph()
        cases = g.plate("case", len(cuts))
        g.threshold("above", g.gaussian("x", 0, 1, per=cases), [cuts], per=cases, observed=[1] * len(cuts))
        return g

    x = run(graph([0, 0.5, 1]), EP(), cut, "case")["x"]
    assert to_four_digits(x.mean(), x.variance()) == [0.7979, 1.141, 1.525, 0.3634, 0.2685, 0.1991]
    assert np.exp(run(graph([0.5]), EP(), cut, "case").log_evidence) == pytest.approx(0.308537538725987, abs=1e-15)


@both
@pytest.mark.parametrize("plate", ["player", "game"])
def test_true_skill(cut, plate):
    g = Graph()
    players = g.plate("player", 4)
    games = g.plate("game", links={"winner": (players, [2, 2, 3, 3]), "loser": (players, [0, 1, 0, 2])})
    skill = g.gaussian("skill", mean=0, precision=0.01, per=players)
    lead = g.gaussian("lead", mean=skill.at("winner") - skill.at("loser"), precision=0.5, per=games)
    g.threshold("won", lead, cuts=[0], per=games, observed=np.ones(games.size, int))
    found = run(g, EP(), cut, plate)["skill"]
    assert to_four_digits(found.mean(), found.variance()) == [-6.983, -6.544, 3.009, 10.52, 51.46, 56.45, 35.28, 45.54]


@both
@pytest.mark.parametrize(
    ("algorithm", "published"), [(VMP(), [16.02, 0.77, 0.33, 0.16]), (EP(), [16.02, 1, 0.36, 0.24])]
)
def test_learning_a_gaussian(cut, algorithm, published):
    g = Graph()
    mean, precision = g.gaussian("mean", 20, 0.01), g.gamma("precision", shape=2, rate=2)
    g.gaussian("x", mean, precision, per=g.plate("datum", 5), observed=[15, 17, 16, 19, 13])
    posterior = run(g, algorithm, cut, "datum")
    found = [[posterior[node].mean(), posterior[node].variance() ** 0.5] for node in (mean, precision)]
    assert np.ravel(found).round(2).tolist() == published


@both
def test_rats(cut, shared):
    weights = np.loadtxt(shared / "reference" / "rats.csv", delimiter=",", skiprows=1)
    g = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "rats.py"))["graph"](weights)
    posterior = run(g, VMP(), cut, "rat")
    growth, noise = posterior["usual growth"], posterior["noise precision"]
    birth = posterior[g.reals["usual size"] - 22 * g.reals["usual growth"]]
    found = growth.mean(), growth.variance(), noise.shape, noise.mean(), birth.mean(), birth.variance()
    assert to_four_digits(*found) == [6.186, 0.008808, 75, 0.02774, 106.4, 11.04]


def test_two_coins_monty_hall_and_a_murder():
    g = Graph()
    two, doors = g.plate("two", 2), g.plate("door", 3)
    first, second = (g.categorical(name, Known(two, [0.5, 0.5])) for name in ("first", "second"))
    g.categorical("both", first & second, observed=0)
    car = g.categorical("car", Known(doors, [1 / 3] * 3))
    g.categorical("opened", Known(doors, [[0, 0.5, 0.5], [0, 0, 1], [0, 1, 0]], car), observed=1)
    murderer = g.categorical("murderer", Known(two, [0.3, 0.7]))
    g.categorical("weapon", Known(two, [[0.9, 0.1], [0.2, 0.8]], murderer), observed=0)
    posterior = Serial().run(g)
    found = posterior["first"].mean()[0, 1], posterior["car"].mean()[0, 2], posterior["murderer"].mean()[0, 0]
    assert found == pytest.approx((1 / 3, 2 / 3, 27 / 41))


def test_causality_is_found_from_interventions():
    g, rng = Graph(), np.random.default_rng(0)
    two, rows = g.plate("two", 2), g.plate("row", 60)
    forced, a = rng.integers(2, size=(2, 60))
    b = np.where(forced, rng.integers(2, size=60), a ^ (rng.random(60) < 0.1))
    coin, flips = Known(two, [0.5, 0.5]), g.dirichlet("flips", over=two)
    forward, set_by_hand = g.categorical("a causes b", coin), g.categorical("forced", coin, per=rows, observed=forced)
    g.categorical("differ", Switch(forward & set_by_hand, flips, coin), per=rows, observed=a ^ b)
    assert Serial().run(g)["a causes b"].mean()[0, 1] > 0.99


class Examples:
    """Each draws "y" for 1,500 rows, which link to one of 30 people, a rival, and one of 50 things."""

    def __init__(self, y):
        rng, self.y = np.random.default_rng(0), y
        self.g = g = Graph()
        self.two, self.people, self.things = g.plate("two", 2), g.plate("person", 30), g.plate("thing", 50)
        person, rival, mate = rng.integers(30, size=(3, 1500))
        links = {"by": (self.people, person), "rival": (self.people, rival), "mate": (self.people, mate)}
        self.rows = g.plate("row", links=links | {self.things: rng.integers(50, size=1500)})
        self.by, self.features = self.people.at("by"), rng.normal(size=(4, 1500))

    def noisy(self, name, mean, precision=1):
        return self.g.gaussian(name, mean, precision, per=self.rows)

    def cut(self, x, cuts=(0,)):
        self.g.threshold("y", x, cuts, per=self.rows, observed=self.y)

    def match(self):
        traits = self.g.plate("trait", 2)
        taste, own = (self.g.gaussian(f"{p.name} traits", 0, 1, per=(p, traits)) for p in (self.people, self.things))
        return sum(taste[self.by, n] * own[self.things, n] for n in range(2))

    def asthma(self):
        g, kinds = self.g, self.g.plate("class", 3)
        kind = g.categorical("kind", g.dirichlet("share", over=kinds, prior=9), per=self.people)
        years = g.plate("year", links={self.people: np.repeat(range(30), 50)})
        moves = g.dirichlet("moves", over=self.two, per=(kinds, self.two), prior=Diagonal(6, 0.5))
        sensitive = g.chain(
            "sensitive", Known(self.two, [0.5, 0.5]), moves[kind, self.two], per=years, within=self.people
        )
        test = g.dirichlet("test", over=self.two, per=self.two, prior=Diagonal(30, 2))
        g.categorical("y", test[sensitive], per=years, observed=self.y)

    def click_through(self):
        g, two = self.g, self.two
        appeal, interest = (g.dirichlet(name, over=two, per=self.things, prior=0.5) for name in ("appeal", "interest"))
        examined = g.categorical("examined", Known(two, [0.1, 0.9]), per=self.rows)
        clicked = examined & g.categorical("attracted", appeal[self.things], per=self.rows)
        g.categorical("y", Switch(clicked, Known(two, [1, 0]), interest[self.things]), per=self.rows, observed=self.y)

    def click_model(self):
        cuts = self.g.gaussian("cuts", [-1, 0, 1], 25, per=self.g.plate("cut", 3))
        self.cut(
            self.noisy("judged", self.g.gaussian("score", 0, 1, per=self.things), self.g.gamma("judge", 8, 2)), cuts
        )

    def reviewer_calibration(self):
        g = self.g
        cuts = g.gaussian("cuts", [-1, 1], g.gamma("accuracy", 20, 1), per=(self.people, self.two))
        score = self.noisy("score", g.gaussian("quality", 0, 1, per=self.things), g.gamma("expertise", 10, 3))
        self.cut(score, [cuts[self.by, 0], cuts[self.by, 1]])

    def cyclist(self):
        g = self.g
        usual, noise = g.gaussian("usual", 15, 0.05, per=self.people), g.gamma("traffic", 4, 4, per=self.two)
        event = g.categorical("event", g.dirichlet("events", over=self.two, prior=[20, 1]), per=self.rows)
        mean = usual[self.by] + choose(event, [0, g.gaussian("delay", 10, 1)])
        g.threshold("late", g.gaussian("y", mean, noise[event], per=self.rows, observed=self.y), [18], per=self.rows)

    def inbox(self):
        weight = self.g.gaussian("weight", 0, 1, per=self.g.plate("feature", 4))
        self.cut(
            self.noisy("score", sum(weight[n] * x for n, x in enumerate(self.features))), [self.g.gaussian("bar", 0, 1)]
        )

    def true_skill_in_teams(self):
        skill = self.g.gaussian("skill", 25, 0.1, per=self.people)
        by, mate, rival = (self.noisy(f"{side} performs", skill.at(side)) for side in ("by", "mate", "rival"))
        self.cut((by + mate) / 2 - rival)

    def chess(self):
        g, year = self.g, np.arange(1500) % 3
        skills = [g.gaussian("skill 0", 0, 1, per=self.people)]
        for n in (1, 2):
            skills.append(g.gaussian(f"skill {n}", skills[-1], 10, per=self.people))
        lead = sum((skill.at("by") - skill.at("rival")) * (year == n) for n, skill in enumerate(skills))
        margin = g.gaussian("margin", 0.5, 100, per=self.people)
        self.cut(self.noisy("lead", lead + g.gaussian("white", 0, 10)), [-margin.at("by"), margin.at("rival")])

    def principal_components(self):
        mean = self.match() + self.g.gaussian("centre", 0, 1, per=self.things)
        self.g.gaussian("y", mean, self.g.gamma("noise", 8, 2), per=self.rows, observed=self.y)

    def recommender_of_likes(self):
        self.cut(self.noisy("affinity", self.match() + self.g.gaussian("bias", 0, 4, per=self.people).at("by"), 4))

    def recommender_of_stars(self):
        self.cut(self.noisy("affinity", self.match(), 4), [-1, 0, 1])


@pytest.mark.parametrize("name", list(vars(Examples))[list(vars(Examples)).index("asthma") :][:11])
def test_an_example_predicts_rows_that_it_has_not_seen(name):
    def graph(y=None):
        getattr(example := Examples(y), name)()
        return example.g

    planted, hidden = graph().sample(0)["y"], np.arange(1500) % 5 == 0
    predicted = Serial().run(graph(np.ma.array(planted, mask=hidden)), tolerance=1e-3)["y"].mean()
    wanted = planted if predicted.ndim == 1 else np.eye(predicted.shape[1])[planted]
    assert np.mean((predicted - wanted)[hidden] ** 2) < 0.85 * np.mean(
        (wanted[~hidden].mean(axis=0) - wanted)[hidden] ** 2
    )
