"""A casino now and then swaps its fair die for a loaded one. From the rolls, learn both dice and when each was used."""

import numpy as np

from factorgraph import Diagonal, Graph
from factorgraph.schedulers import Serial

evening = np.repeat(np.arange(60), np.random.default_rng(0).integers(100, 400, size=60))


def graph(rolls=None):
    g = Graph()
    dice, faces, evenings = g.plate("die", 2), g.plate("face", 6), g.plate("evening", 60)
    throws = g.plate("throw", links={evenings: evening})
    first, swap = g.dirichlet("first", over=dice), g.dirichlet("swap", over=dice, per=dice, prior=Diagonal(10, 1))
    used = g.chain("used", first, swap, per=throws, within=evenings)
    odds = g.dirichlet("odds", over=faces, per=dice, prior=[[20], [1]])  # die 0 is taken to be roughly fair
    g.categorical("roll", odds[used], per=throws, observed=rolls)
    return g


truth = {"swap": [[0.97, 0.03], [0.06, 0.94]], "odds": [[1 / 6] * 6, [0.08] * 5 + [0.6]]}
planted = graph().sample(0, given=truth)
posterior = Serial().run(graph(planted["roll"]))
print("The loaded die:", posterior["odds"].mean()[1].round(2))
print(f"The best path names the die in {np.mean(posterior['used'].path() == planted['used']):.0%} of the throws.")
