"""Crowd models. Each is a graph, and holds no inference code."""

from .bcc import BCC, BCCWords
from .crowd import Crowd, Words
from .ctm import CTM, CTMLSG, CTMOSF
from .ebcc import EBCC
from .ltm import LTM
from .mace import MACE
from .model import Calibrated, MissingInput, Model
from .vocabulary import Vocabulary

__all__ = [
    "BCC",
    "CTM",
    "CTMLSG",
    "CTMOSF",
    "EBCC",
    "LTM",
    "MACE",
    "BCCWords",
    "Calibrated",
    "Crowd",
    "MissingInput",
    "Model",
    "Vocabulary",
    "Words",
]
