"""Growth curves (Gelfand et al. 1990): each rat has its own line, drawn from a population of lines."""

import numpy as np

from factorgraph import Graph
from factorgraph.schedulers import Serial

DAYS = np.array([8, 15, 22, 29, 36])


def graph(weights=None):
    g = Graph()
    rats, days = g.plate("rat", 30), g.plate("day", len(DAYS))
    lines = []
    for name in ("size", "growth"):
        usual = g.gaussian(f"usual {name}", mean=0, precision=1e-4)
        alike = g.gamma(f"{name} precision", shape=1e-3, rate=1e-3)
        lines.append(g.gaussian(name, mean=usual, precision=alike, per=rats))
    size, growth = lines
    noise = g.gamma("noise precision", shape=1e-3, rate=1e-3)
    g.gaussian("weight", mean=size + growth * (DAYS - 22), precision=noise, per=(rats, days), observed=weights)
    return g


truth = {"usual size": 240, "usual growth": 6, "size precision": 0.005, "growth precision": 4, "noise precision": 0.03}
weights = graph().sample(0, given=truth)["weight"]
g = graph(weights)
posterior = Serial().run(g)
print("Grams a day:", posterior["usual growth"])
print("Weight at birth:", posterior[g.reals["usual size"] - 22 * g.reals["usual growth"]])
