"""The BCCWords paper's schedule: sub-models are visited one after another, each seeing the work of those before."""

from collections.abc import Mapping, Sequence
from itertools import product

from factorgraph.indexing import positions
from factorgraph.sources import Table

from .hosts import Threads
from .part import Part
from .session import Session


class InTurn(Session):
    """A pass visits each sub-model for ``local_steps`` steps, and ends with a merge of them all."""

    resumable = False

    def __init__(self, tables: Mapping[str, Table], hosts: Threads, local_steps: int) -> None:
        super().__init__(tables, hosts, len(hosts.parts))
        self.members: Sequence[Part] = hosts.parts
        self.local_steps = local_steps

    def advance(self, watching: bool) -> float:
        if self.changes:
            for part in self.members[1:]:
                self._visit(part)
        return super().advance(watching)

    def _visit(self, part: Part) -> None:
        post = self.hosts.post
        blocks = sorted({factor.block for factor in part.factors} - part.published.keys())
        tables = {term.table for factor in part.factors for term in factor.terms}
        chunks = {guest: chunk for owner in self.members for chunk, guests in owner.guests.items() for guest in guests}
        envelopes = [visit.envelope for block in blocks for visit in part.visits[block]]
        for _ in range(self.local_steps if blocks else 0):
            last = [post.get_span(envelope.out, envelope.span) for envelope in envelopes]
            for block, step in product(blocks, (part.prepare, part.send, part.merge)):
                step(block)
            for envelope, old in zip(envelopes, last, strict=True):
                chunk, change = chunks[envelope], post.get_span(envelope.out, envelope.span) - old
                part.mail(envelope, envelope.back, chunk.exchange(positions(envelope.rows, chunk.shape[0]), change))
            for block in blocks:
                part.collect(block)
            part.report()
            for name in tables:
                self.update(name, learn=False)
