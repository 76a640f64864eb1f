"""Inference algorithms. Each is pure updates on the wiring; a scheduler owns the loop."""

from .cvb0 import CVB0
from .ep import EP
from .exact import Exact
from .gibbs import Gibbs
from .rules import MessagePassing
from .vmp import VMP

Algorithm = MessagePassing | Gibbs | Exact

__all__ = ["CVB0", "EP", "VMP", "Algorithm", "Exact", "Gibbs", "MessagePassing"]
