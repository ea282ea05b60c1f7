"""The explorer's state, as the host reads and writes it."""

import mmap
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from smaplab.audit.explore import abi
from smaplab.audit.explore import program as programs
from smaplab.audit.explore.abi import InterfaceKind
from smaplab.audit.explore.program import Program
from smaplab.audit.results.result import Interface
from smaplab.vm.model import RESERVED_ADDRESS, RESERVED_BYTES

ADDRESS = RESERVED_ADDRESS + RESERVED_BYTES  # in the guest's RAM
_OWN_BYTES = abi.STORE_BYTES - abi.SHARED_BYTES
_AVOIDED = Path(__file__).with_name("avoided.txt")


def avoided_rules() -> str:
    rules = (line.partition("#")[0].split() for line in _AVOIDED.read_text().splitlines())
    return "".join(f"{' '.join(words)}\n" for words in rules if words)


class State:
    """Counts are bounded as they are read: a faulty driver may have written over them."""

    def __init__(self, memory: bytearray | mmap.mmap | None = None) -> None:
        self.memory = memory or bytearray(abi.STATE_BYTES)
        raw = abi.State.from_buffer(self.memory)
        self._session: abi.Session = raw.session
        self.corpus: abi.Corpus = raw.corpus
        self.settings: abi.Settings = raw.session.settings
        self.progress: abi.Progress = raw.session.progress
        self._store = memoryview(self.corpus.store).cast("B")
        if memory is None:
            self.settings.avoided = avoided_rules().encode()

    @classmethod
    def in_ram(cls, ram: int) -> "State":
        """That of a guest, which may be running."""
        return cls(mmap.mmap(ram, abi.STATE_BYTES, offset=ADDRESS))

    def copy(self) -> "State":
        return State(bytearray(self.memory))

    def set_goals(self, goals: Sequence[Sequence[int]]) -> None:
        """Each is a block, and then those that lead to it."""
        self.corpus.goal_count = min(len(goals), abi.GOALS)
        for index, blocks in enumerate(goals[: abi.GOALS]):
            first, *guards = (block % abi.FEATURES for block in blocks)
            self.corpus.goals[index] = abi.Goal(first, tuple(guards[: abi.GOAL_GUARDS]))

    def set_parts(self, parts: Iterable[Sequence[int]]) -> None:
        """Exploring is done once a block of each has run. With too many, it never is."""
        words = [word for part in parts for word in (len(part), *(b % abi.FEATURES for b in part))]
        words = words if len(words) < abi.PART_WORDS else [1, abi.FEATURES]
        self.corpus.parts[: len(words)] = words

    def set_earlier_corpus(self, programs: Iterable[Program]) -> None:
        """As much as leaves half the store for this run."""
        for program in programs:
            count = self.corpus.earlier_count
            if count < abi.ENTRIES and self.corpus.stored_bytes < abi.STORE_BYTES // 2:
                self.corpus.earlier[count] = self.store(program)
                self.corpus.earlier_count += 1

    def offer(self, program: Program) -> None:
        """For the guest to try, even while it runs. One that does not fit is left out."""
        count, packed, start = self.corpus.earlier_count, programs.pack(program), _OWN_BYTES
        if count >= abi.ENTRIES:
            return
        if count and (last := self.corpus.earlier[count - 1]).offset >= _OWN_BYTES:
            start = last.offset + len(programs.pack(self.load(last)))
        if start + len(packed) <= abi.STORE_BYTES:
            self._store[start : start + len(packed)] = packed
            self.corpus.earlier[count] = abi.Stored(start, len(program))
            self.corpus.earlier_count = count + 1

    @property
    def blocks_run(self) -> set[int]:
        ran = bytes(self._session.feedback.ever_ran)
        return {found.start() for found in re.finditer(b"\x01", ran)}

    def note_as_run(self, blocks: Iterable[int]) -> None:
        ran = self._session.feedback.ever_ran
        for block in blocks:
            ran[block] = 1

    def store(self, program: Program) -> abi.Stored:
        packed, start = programs.pack(program), self.corpus.stored_bytes
        if start + len(packed) > _OWN_BYTES:
            return abi.Stored()
        self._store[start : start + len(packed)] = packed
        self.corpus.stored_bytes += len(packed)
        return abi.Stored(start, len(program))

    def load(self, stored: abi.Stored) -> Program:
        return programs.unpack(self._store[stored.offset :], stored.count)

    @property
    def hardware(self) -> abi.Hardware:
        hardware: abi.Hardware = self._session.hardware
        return hardware

    def standing_alone(self, program: Program) -> Program:
        """For a guest in which the probe has not had the answers that it needs."""
        found = self.hardware
        is_needed = found.is_taken and (found.answer_count or found.layout)
        if not is_needed or any(call.syscall == "probe" for call in program):
            return program
        answers = bytes(found.answers)[: 8 * found.answer_count]
        return programs.after_probe(program, self.settings.stand_in, found.layout, answers)

    @property
    def kept_programs(self) -> list[Program]:
        entries = self.corpus.entries[: self.corpus.entry_count]
        return list(filter(None, (self.load(entry.program) for entry in entries)))

    @property
    def unfinished_program(self) -> Program:
        """Up to the call that was being made. It is empty between two programs."""
        count = min(self.progress.running_count, self.progress.current_call + 1)
        return programs.unpack(memoryview(self._session.running).cast("B"), count)

    @property
    def latest_findings(self) -> list[int]:
        return list(self._session.feedback.findings[: self._session.feedback.finding_count])

    @latest_findings.setter
    def latest_findings(self, keys: list[int]) -> None:
        feedback = self._session.feedback
        kept = keys[-len(feedback.findings) :]
        feedback.findings[: len(kept)], feedback.finding_count = kept, len(kept)

    @property
    def reproducers(self) -> dict[int, abi.Reproducer]:
        """By key. A change to one is a change to the state."""
        return {each.key: each for each in self.corpus.reproducers[: self.corpus.reproducer_count]}

    def add_reproducer(self, key: int, whole: Program, shortest: Program) -> None:
        index = self.corpus.reproducer_count
        if key in self.reproducers or index >= abi.REPRODUCERS:
            return
        self.corpus.reproducers[index] = abi.Reproducer(
            key=key,
            calls_before=self.progress.calls,
            whole=self.store(whole),
            shortest=self.store(shortest),
        )
        self.corpus.reproducer_count += 1

    def add_found_on_unloading(self, key: int) -> None:
        self.add_reproducer(key, (), ())
        if key in self.reproducers:
            self.reproducers[key].needs_unloading = True

    def absorb(self, other: "State") -> None:
        """Takes what another job has found, once both have ended."""
        corpus, theirs = self.corpus, other.corpus
        for key, each in other.reproducers.items():
            if key not in self.reproducers and corpus.reproducer_count < abi.REPRODUCERS:
                self.add_reproducer(key, other.load(each.whole), other.load(each.shortest))
                corpus.reproducers[corpus.reproducer_count - 1].calls_before = each.calls_before
        known = set(map(self.load, corpus.growers[: corpus.grower_count]))
        for program in map(other.load, theirs.growers[: theirs.grower_count]):
            is_wanted = program not in known and corpus.grower_count < abi.GROWERS
            if is_wanted and (stored := self.store(program)).count:
                corpus.growers[corpus.grower_count] = stored
                corpus.grower_count += 1
        known = set(self.kept_programs)
        for entry in theirs.entries[: theirs.entry_count]:
            program = other.load(entry.program)
            is_wanted = program not in known and corpus.entry_count < abi.ENTRIES
            if is_wanted and (stored := self.store(program)).count:
                corpus.entries[corpus.entry_count] = entry
                corpus.entries[corpus.entry_count].program = stored
                corpus.entry_count += 1
        listed = {(each.kind, each.name) for each in self._listed}
        for interface in other._listed:
            if (interface.kind, interface.name) not in listed and len(
                self._listed
            ) < abi.INTERFACES:
                self._session.interfaces[self.progress.interface_count] = interface
                self.progress.interface_count += 1
        self.progress.calls += other.progress.calls
        self.progress.overflows += other.progress.overflows

    @property
    def _listed(self) -> list[abi.Interface]:
        return list(self._session.interfaces[: self.progress.interface_count])

    def interfaces(self, *, avoided: bool) -> list[Interface]:
        return [
            Interface(
                InterfaceKind(each.kind).name.lower().replace("_", "-"),
                each.name.decode(errors="replace"),
            )
            for each in self._listed
            if (each.kind == InterfaceKind.AVOIDED) == avoided
        ]
