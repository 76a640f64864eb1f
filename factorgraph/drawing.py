"""A graph as a picture: circles for tables and variables, squares for factors, boxes for plates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from .expressions import GammaVariable, Real, Threshold
from .plates import ONCE, Plate
from .sources import Switch
from .variables import Chain, Nodes, Variable, parents_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CAPTIONS = {Switch: "Switch", Threshold: "Cut"}
SPACING = np.array([2.3, 2.7])
RADIUS = 0.46
FACTOR_ABOVE = np.array([0.0, 0.85])


def structure(graph: Nodes) -> nx.DiGraph:
    """Nodes carry ``factor`` (its caption), ``plates`` (those that enclose it) and ``observed`` (0, 0.5 or 1)."""
    nodes = nx.DiGraph()
    for name, table in graph.tables.items():
        nodes.add_node(name, factor="Dir", plates=_enclosing(table.per), observed=0.0)
    attributes = {plate.name for plate in graph.plates.values() if _is_attribute(plate, graph)}
    for node in graph.drawn:
        if isinstance(node, Real):
            factor, complete = "Gamma" if isinstance(node, GammaVariable) else "N", bool(node.seen.all())
            plates = {plate.name for plate in node.plates} | (_enclosing(node.plates) - attributes)
        else:
            factor = "Chain" if isinstance(node, Chain) else CAPTIONS.get(type(node.source), "Cat")
            complete, plates = node.fully_observed, _enclosing([node.per]) - attributes
        observed = 0.0 if node.observed is None else 1.0 if complete else 0.5
        nodes.add_node(node.name, factor=factor, plates=plates, observed=observed)
        parents: list[Any] = [*parents_of(node), *(use.node for own in node.inputs for use in own.uses)]
        parents += [row.table for row in node.rows] if isinstance(node, Variable) else []
        nodes.add_edges_from((parent.name, node.name) for parent in parents)
    for name, given in graph.likelihoods.items():
        nodes.add_node(name, factor="Given", plates=nodes.nodes[given.variable.name]["plates"], observed=1.0)
        nodes.add_edge(given.variable.name, name)
    return nodes


def draw(graph: Nodes, ax: Axes | None) -> Axes:
    """Draw on ``ax``, or on a new figure that fits."""
    import matplotlib.pyplot as plt
    from matplotlib.patches import Circle, FancyBboxPatch

    nodes = structure(graph)
    members = {
        plate: [n for n, name in enumerate(nodes) if plate in nodes.nodes[name]["plates"]] for plate in graph.plates
    }
    # Inner plates first. Of two with the same members, the later one links to the earlier, and so lies inside it.
    members = dict(sorted(((p, own) for p, own in reversed(members.items()) if own), key=lambda pair: len(pair[1])))
    places = _arrange(nodes, members) * SPACING
    at = dict(zip(nodes, places, strict=True))
    if ax is None:
        ax = plt.subplots(figsize=(np.ptp(places, axis=0) + 3.6) * 0.8, layout="constrained")[1]
    for parent, child in nodes.edges:
        ax.plot(*np.array([at[parent], at[child] + FACTOR_ABOVE]).T, color="0.2", linewidth=1)
    for name, node in nodes.nodes.items():
        centre, square = tuple(at[name]), tuple(at[name] + FACTOR_ABOVE)
        ax.add_patch(Circle(centre, RADIUS, facecolor=str(1 - 0.25 * node["observed"]), edgecolor="0.1", zorder=3))
        lines = wrap(name, 10, break_long_words=False) or [" "]
        size = min(9, 70 / max(map(len, lines)))
        ax.text(centre[0], centre[1], "\n".join(lines), ha="center", va="center", size=size, parse_math=False)
        ax.plot(*square, marker="s", color="0.1", markersize=7)
        ax.annotate("", (centre[0], centre[1] + RADIUS), square, arrowprops={"arrowstyle": "-|>", "shrinkB": 0})
        ax.text(square[0] + 0.12, square[1] - 0.26, node["factor"], size=7, color="0.35")
    depth = np.zeros(len(places))
    for number, (plate, own) in enumerate(members.items()):
        depth[own] = depth[own].max() + 1
        low = places[own].min(axis=0) - (RADIUS + 0.06 + np.array([0.13, 0.24]) * depth[own[0]])
        high = places[own].max(axis=0) + [RADIUS, FACTOR_ABOVE[1]] + 0.06 + 0.13 * depth[own[0]]
        colour, caption = f"C{number}", f"{plate} ({graph.plates[plate].size:,})"
        ax.add_patch(
            FancyBboxPatch(
                tuple(low),
                high[0] - low[0],
                high[1] - low[1],
                boxstyle="round,pad=0,rounding_size=0.1",
                fill=False,
                color=colour,
            )
        )
        ax.text(high[0] - 0.05, low[1] + 0.06, caption, ha="right", size=7, color=colour, parse_math=False)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def _enclosing(plates: Sequence[Plate]) -> set[str]:
    """The plates, and those that they link to. One that is linked twice is left out, as no one instance holds them."""
    once = [[target for target in plate.targets if plate.targets.count(target) == 1] for plate in plates]
    return {plate.name for plate in plates if plate is not ONCE}.union(*map(_enclosing, once))


def _is_attribute(plate: Plate, graph: Nodes) -> bool:
    """Whether variables range over the plate. They are then drawn from its rows rather than repeated in it."""
    return any(variable.over is plate for variable in graph.variables.values())


def _arrange(nodes: nx.DiGraph, members: Mapping[str, Sequence[int]]) -> np.ndarray:
    """``(nodes, 2)`` grid places, by annealing: plates enclose only their members, and edges are short and clear."""
    count, rng = len(nodes), np.random.default_rng(0)
    parent, child = np.array(nx.convert_node_labels_to_integers(nodes).edges, int).reshape(-1, 2).T
    side = int(np.sqrt(count)) + 2
    grid = np.indices((side, side)).reshape(2, -1).T.astype(float)

    def cost(order: np.ndarray) -> float:
        places = grid[order[:count]]
        start, way = places[parent], places[child] + FACTOR_ABOVE / SPACING - places[parent]
        along = np.clip(((places[:, None] - start) * way).sum(axis=2) / (way**2).sum(axis=1), 0.3, 1)
        grazes = np.linalg.norm(start + along[..., None] * way - places[:, None], axis=2) < 0.19
        total = np.linalg.norm(way, axis=1).sum() + 4 * (way[:, 1] > 0.5).sum() + 6 * grazes.sum()
        for own in members.values():
            low, high = places[own].min(axis=0), places[own].max(axis=0)
            total += 20 * (((places >= low) & (places <= high)).all(axis=1).sum() - len(own)) + 0.3 * (high - low).sum()
        return float(total + np.ptp(places[:, 1]) + 0.3 * np.ptp(places[:, 0]))

    order = best = rng.permutation(len(grid))
    now = lowest = cost(order)
    for heat in np.tile(np.geomspace(6, 0.1, 300 * count), 3):
        trial, swap = order.copy(), [rng.integers(count), rng.integers(len(grid))]
        trial[swap] = trial[swap[::-1]]
        if (then := cost(trial)) < now + heat * rng.exponential():
            order, now = trial, then
            best, lowest = (order, now) if now < lowest else (best, lowest)
    return grid[best[:count]]
