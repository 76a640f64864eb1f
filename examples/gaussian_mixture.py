"""Points in clusters, each with its own centre and its own spread along each axis. The evidence finds how many."""

from factorgraph import Graph
from factorgraph.schedulers import Serial


def graph(count, points=None):
    g = Graph()
    rows, clusters, axes = g.plate("point", 3000), g.plate("cluster", count), g.plate("axis", 2)
    centre = g.gaussian("centre", mean=0, precision=0.01, per=(clusters, axes))
    tightness = g.gamma("tightness", shape=1, rate=1, per=(clusters, axes))
    member = g.categorical("member", g.dirichlet("share", over=clusters), per=rows)
    g.gaussian("x", mean=centre[member, axes], precision=tightness[member, axes], per=(rows, axes), observed=points)
    return g


truth = {"share": [0.5, 0.3, 0.2], "centre": [[0, 0], [4, 1], [1, 5]], "tightness": [[1, 1], [4, 0.5], [0.5, 2]]}
points = graph(3).sample(0, given=truth)["x"]
fits = {count: Serial().run(graph(count, points), tolerance=1e-4) for count in (1, 2, 3, 4)}
chosen = max(fits, key=lambda count: fits[count].log_evidence)
print(f"{chosen} clusters, centred on\n{fits[chosen]['centre'].mean().round(2)}")
