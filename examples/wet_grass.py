"""Why is the grass wet? Clouds bring rain and keep the sprinkler off, and either of those wets the grass."""

from factorgraph import Graph, Known
from factorgraph.schedulers import Serial


def graph(sprinkler_seen=None):
    g = Graph()
    truth = g.plate("truth value", 2)
    cloudy = g.categorical("cloudy", Known(truth, [0.5, 0.5]))
    sprinkler = g.categorical("sprinkler", Known(truth, [[0.5, 0.5], [0.9, 0.1]], cloudy), observed=sprinkler_seen)
    rain = g.categorical("rain", Known(truth, [[0.8, 0.2], [0.2, 0.8]], cloudy))
    wetting = [[[1, 0], [0.1, 0.9]], [[0.1, 0.9], [0.01, 0.99]]]
    g.categorical("wet", Known(truth, wetting, (sprinkler, rain)), observed=[1])
    g.categorical("both", sprinkler & rain)
    return g


wet = {name: belief.mean()[0, 1] for name, belief in Serial().run(graph()).items()}
explained = Serial().run(graph(sprinkler_seen=[1]))["rain"].mean()[0, 1]
print("The grass is wet: rain {rain:.3f}, sprinkler {sprinkler:.3f}, both {both:.3f}.".format(**wet))
print(f"The sprinkler was on, which explains it away: rain {explained:.3f}.")
