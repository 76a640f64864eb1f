"""A rating is the match between a person's tastes and a film's traits, plus a bias for each, and noise."""

import numpy as np

from factorgraph import Graph
from factorgraph.schedulers import Serial

rng = np.random.default_rng(0)
person, film = rng.integers(150, size=6000), rng.integers(80, size=6000)


def graph(stars=None):
    g = Graph()
    people, films, traits = g.plate("person", 150), g.plate("film", 80), g.plate("trait", 2)
    ratings = g.plate("rating", links={people: person, films: film})
    taste = g.gaussian("taste", mean=0, precision=1, per=(people, traits))
    character = g.gaussian("character", mean=0, precision=1, per=(films, traits))
    bias = g.gaussian("generosity", 0, 4, per=people) + g.gaussian("appeal", 3, 4, per=films)
    match = sum(taste[people, trait] * character[films, trait] for trait in range(traits.size))
    g.gaussian("stars", mean=match + bias, precision=g.gamma("noise", shape=1, rate=1), per=ratings, observed=stars)
    return g


stars = graph().sample(0, given={"noise": 4})["stars"]
hidden = rng.random(len(stars)) < 0.1
# The traits can turn without changing a prediction, and go on doing so slowly, so a loose tolerance is enough.
posterior = Serial().run(graph(np.where(hidden, np.nan, stars)), tolerance=0.01)
error = np.sqrt(np.mean((posterior["stars"].mean() - stars)[hidden] ** 2))
print(f"Hidden ratings are missed by {error:.2f}. They spread by {stars.std():.2f}, of which 0.5 is noise.")
