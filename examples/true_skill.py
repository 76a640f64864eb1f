"""TrueSkill (Herbrich et al. 2006): the player who performs better by a margin wins, and otherwise it is a draw."""

import numpy as np

from factorgraph import Graph
from factorgraph.schedulers import Serial

rng = np.random.default_rng(0)
white = rng.integers(50, size=2000)
black = (white + rng.integers(1, 50, size=2000)) % 50


def graph(results=None):
    g = Graph()
    players = g.plate("player", 50)
    games = g.plate("game", links={"white": (players, white), "black": (players, black)})
    skill = g.gaussian("skill", mean=0, precision=1, per=players)
    margin = g.gaussian("margin", mean=0.5, precision=4)
    lead = g.gaussian("lead", mean=skill.at("white") - skill.at("black"), precision=1, per=games)
    g.threshold("result", lead, cuts=[-margin, margin], per=games, observed=results)  # black wins, draw, white wins
    return g


planted = graph().sample(0, given={"margin": 0.3})
posterior = Serial().run(graph(np.append(planted["result"][:-1], -1)))
best, (low, high) = posterior["skill"].mean().argmax(), posterior["skill"].interval(0.9)
print(
    f"Player {best} is best, with a skill from {low[best]:.2f} to {high[best]:.2f}. The margin is", posterior["margin"]
)
print("The last game, still to be played:", posterior["result"].mean()[-1].round(2))
