"""A call that cannot be killed."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Self

from msgspec.structs import asdict, replace

from smaplab.audit.driver.places import Frame
from smaplab.audit.kinds.describe import Describer
from smaplab.audit.kinds.finding import Finding
from smaplab.audit.logger.area import Record


class Hang(Finding, frozen=True, kw_only=True, tag="hang"):
    RULE = "A call does not return, and cannot be killed."
    ADVICE = "Wait with a time limit, and give up when a fatal signal is pending."
    NEEDS_TRACING = False

    is_spinning: bool = False

    @classmethod
    def from_record(cls, record: Record, describer: Describer) -> Self:
        stacks = [describer.stack(sample)[::-1] for sample in record.samples]
        # Only the first sample tells: a slow loop may end among the others, and its task then wait.
        is_spinning = all(frame.function != "schedule" for frame in stacks[0])
        sighting = describer.sighting(record)
        if is_spinning or len(record.samples) > 1:
            stack = _stack_of_loop(stacks, describer)[::-1] or sighting.stack
            sighting = replace(sighting, **asdict(describer.site_of(stack)), stack=stack)
        fix = (
            "bound the loop, and leave it if fatal_signal_pending(current)"
            if is_spinning
            else "use the _killable or _timeout form of this wait, or end the deadlock"
        )
        return cls(**asdict(sighting), access="call", fix=fix, is_spinning=is_spinning)

    @property
    def fault(self) -> str:
        return "call that cannot be killed"

    def details(self) -> Iterator[str]:
        doing = "running" if self.is_spinning else "waiting"
        yield f"It was still {doing} there more than 10 s after it should have ended."


def _stack_of_loop(stacks: Sequence[list[Frame]], describer: Describer) -> list[Frame]:
    """Outermost first: the driver's frames that all samples share, the last at its loop's start.

    The line of a sample is a matter of chance, and a fingerprint must not be.
    """
    levels = zip(*stacks, strict=False)
    shared = list(takewhile(lambda level: len({each.function for each in level}) == 1, levels))
    own = [depth for depth, level in enumerate(shared) if level[0].in_driver]
    for depth in reversed(own):
        frame, lines = shared[depth][0], {each.line or 0 for each in shared[depth]}
        if start := describer.graph.loop_around(frame.file, lines):
            return [*stacks[0][:depth], replace(frame, line=start, column=None)]
    first_line = min(shared[own[-1]], key=lambda frame: frame.line or 0) if own else None
    return [*stacks[0][: own[-1]], first_line] if first_line else []
