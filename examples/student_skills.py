"""Which skills has each student? A question needs one skill or two. Those who have them may slip, and others guess."""

import numpy as np

from factorgraph import Graph, Known, Switch
from factorgraph.schedulers import Serial

STUDENTS, SKILLS = 200, 5
NEEDS = np.array([[0, 0], [1, 1], [2, 2], [3, 3], [4, 4]] * 3 + [[0, 1], [1, 2], [2, 3], [3, 4], [0, 4]])
student, question = np.indices((STUDENTS, len(NEEDS))).reshape(2, -1)


def graph(right=None):
    g = Graph()
    truth, questions = g.plate("truth value", 2), g.plate("question", len(NEEDS))
    held = g.plate("student's skill", STUDENTS * SKILLS)
    first, second = student * SKILLS + NEEDS[question].T
    answers = g.plate("answer", links={questions: question, "first": (held, first), "second": (held, second)})
    has = g.categorical("has", Known(truth, [0.5, 0.5]), per=held)
    guess = g.dirichlet("guess", over=truth, per=questions, prior=[7.5, 2.5])
    answer = Switch(has.at("first") & has.at("second"), guess[questions], Known(truth, [0.1, 0.9]))
    g.categorical("right", answer, per=answers, observed=right)
    return g


planted = graph().sample(0)
posterior = Serial().run(graph(planted["right"]))
found = np.mean(posterior["has"].mode() == planted["has"])
print(f"{posterior.algorithm} is right about {found:.0%} of the skills.")
print("The chance of guessing each answer:", posterior["guess"].mean()[:, 1].round(2))
