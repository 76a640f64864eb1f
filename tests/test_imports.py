from graphlib import TopologicalSorter

import grimp


def test_no_import_runs_in_a_circle():
    """Imports inside functions and for type checking count too. The sorter raises where there is a circle."""
    graph = grimp.build_graph("factorgraph", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
