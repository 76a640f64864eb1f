"""Workers who copy one another, for any kind of answer."""

import numpy as np

from factorgraph.models.crowd import Crowd

from ..auto.copying import find_voices, held_voices
from ..findings import copy_findings
from .task import Task


def voices(task: Task, crowd: Crowd, closed: bool = False) -> np.ndarray:
    """``(workers,)`` whose vote each shares. ``crowd`` has the answers as labels, sorted by item and worker."""
    if task.held:
        return held_voices(task.held.workers["voice"], task.places("worker"), len(task.data.workers))
    voice = find_voices(crowd, closed)
    task.found(*copy_findings(task.data.workers, voice))
    return voice
