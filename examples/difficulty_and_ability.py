"""Mark a quiz with no answer key (Bachrach et al. 2012), which is also the job of GLAD (Whitehill et al. 2009).

A person knows an answer if their ability, with some noise, exceeds the question's difficulty. Otherwise they guess.
"""

import numpy as np

from factorgraph import Graph, Known, Switch
from factorgraph.schedulers import Serial

question = np.repeat(np.arange(400), 10)
person = np.random.default_rng(0).integers(40, size=len(question))


def graph(given=None):
    g = Graph()
    people, questions, choices = g.plate("person", 40), g.plate("question", 400), g.plate("choice", 4)
    answers = g.plate("answer", links={people: person, questions: question})
    ability = g.gaussian("ability", mean=0, precision=0.5, per=people)
    difficulty = g.gaussian("difficulty", mean=0.5, precision=1, per=questions)
    sharpness = g.gamma("sharpness", shape=5, rate=5, per=questions)
    edge = g.gaussian("edge", mean=ability - difficulty, precision=sharpness, per=answers)
    knows, any_choice = g.threshold("knows", edge, cuts=[0], per=answers), Known(choices, [0.25] * 4)
    key = g.categorical("key", any_choice, per=questions)
    g.categorical("given", Switch(knows, any_choice, key), per=answers, observed=given)
    return g


planted = graph().sample(0)
posterior = Serial().run(graph(planted["given"]))
votes = np.eye(4)[planted["given"]].reshape(400, 10, 4).sum(axis=1)
ours, voting = (np.mean(key == planted["key"]) for key in (posterior["key"].mode(), votes.argmax(axis=1)))
print(f"The key is {ours:.1%} right, and voting {voting:.1%}.")
