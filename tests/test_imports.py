from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest


@pytest.mark.skipif(not (Path(__file__).parents[1] / "factorgraph/crowd").exists(), reason="an sdist has no symlinks")
def test_no_import_runs_in_a_circle():
    """Imports inside functions and for type checking count too. The sorter raises where there is a circle."""
    graph = grimp.build_graph("factorgraph", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
