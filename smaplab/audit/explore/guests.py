"""Runs one task of the explorer's in a new guest, and brings its state back."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from smaplab.audit.explore import abi
from smaplab.audit.explore import program as programs
from smaplab.audit.explore.abi import Ending, Task
from smaplab.audit.explore.c_source import describe_call
from smaplab.audit.explore.program import Program
from smaplab.audit.explore.state import ADDRESS, State
from smaplab.audit.kinds import KINDS
from smaplab.audit.kinds.crash import Crash
from smaplab.audit.kinds.hang import Hang
from smaplab.audit.logger import area, hangs, markers
from smaplab.audit.logger import module as logger
from smaplab.audit.logger.area import Log, Record
from smaplab.audit.session import logged_run
from smaplab.audit.session.subject import Subject
from smaplab.host import cache, native, progress, requirements
from smaplab.vm import console, plan, qemu, runner
from smaplab.vm.model import RESERVED_BYTES, Guest, HostFile, Load, Outcome, Pulse
from smaplab.vm.resuming import Checkpoint
from smaplab.vm.streams import Streams

_FOLDER = "/explorer"  # explorer/exec/machine.c looks for the reproducers here
_EXPLORER = f"{_FOLDER}/explorer"
_MIN_SECONDS_TO_BEGIN = 30
_FROZEN_AFTER_SECONDS = 15
_LAST_CALLS = 4
_SHELL_STEPS = {"unload": "rmmod {} || exit 1", "load": "insmod {} {} || exit 2"}


def _explorer() -> Path:
    requirements.require("explorer")
    return native.build("explorer", "smap-audit/abi") / "bin/explorer"


@dataclass
class _Watch:
    """A call that holds off interrupts stops the explorer's own watch too, and so its clock."""

    live: State
    visit: Callable[[State], None]
    milliseconds: int = 0
    still_seconds: int = 0

    def pulse(self) -> Pulse:
        now = self.live.progress
        if not now.has_begun:
            return Pulse.UNKNOWN
        self.visit(self.live)
        self.still_seconds = self.still_seconds + 1 if now.milliseconds == self.milliseconds else 0
        self.milliseconds = now.milliseconds
        return Pulse.STOPPED if self.still_seconds >= _FROZEN_AFTER_SECONDS else Pulse.BEATING


def fatal_records(log: Log) -> list[Record]:
    return [each for each in log.records if each.finding in (Crash.kind(), Hang.kind())]


class Ended(NamedTuple):
    outcome: Outcome
    log: Log


@dataclass(frozen=True)
class Guests:
    subject: Subject
    guest: Guest  # as the user asked for it. Its command, if any, is the set-up
    streams: Streams
    state: State
    console_log: Path  # which gets each guest's in turn
    checkpoint: Checkpoint | None = None
    # Given the state before each guest, each second while it makes calls, and afterwards.
    visit: Callable[[State], None] = lambda _: None

    def with_stable_keys(self, log: Log) -> Log:
        """What ends a guest may do so at another address each time. Its fingerprint stays."""
        fatal = replace(log, records=tuple(fatal_records(log)), unfollowed=())
        if not fatal.records:
            return log
        found = logged_run.findings_in(
            fatal, logged_run.describer_of(self.subject, self.guest, fatal)
        )
        keyed = (replace(r, key=int(each.own_fingerprint()[:8], 16) | 1) for r, each in found)
        others = (record for record in log.records if record not in fatal.records)
        return replace(log, records=(*others, *keyed))

    @property
    def _own_loads(self) -> list[Load]:
        names = {module.name for module in self.subject.modules}
        return [load for load in self.guest.modules if load.name in names]

    @property
    def _reloaded(self) -> list[tuple[str, str, str]]:
        """Each module's name, path and parameters. None after a set-up, which that would undo."""
        plug_ins = (load for load in self.guest.modules if load.is_plug_in)
        loads = [] if self.guest.command else [*self._own_loads, *plug_ins]
        return [(load.name, plan.module_path(load), load.parameters) for load in loads]

    def reloading(self) -> Program:
        """For failures to be put in. It must fit in a program twice."""
        loads = self._reloaded
        fits = all(len("".join(each)) < abi.CALL_BLOB_BYTES // 2 for each in loads)
        fits &= 4 * len(loads) <= abi.PROGRAM_CALLS
        return programs.reloading(loads) if fits and self.reload_line() else ()

    def reload_line(self) -> str:
        """The same steps for a shell, which takes more modules than a program does."""
        steps = (
            f"{plan.BUSYBOX_FOLDER}/{_SHELL_STEPS[call.syscall]}".format(
                *(shlex.quote(text.decode()) for text in (call.text, *call.more_blobs))
            )
            for call in programs.reloading(self._reloaded)
        )
        line = "; ".join(steps)
        return line if len(line) < abi.SETTING_TEXT else ""

    @cached_property
    def _logged(self) -> Guest:
        subject, setting = self.subject, f"explorer={ADDRESS:#x}"
        return logger.attach(self.guest, subject.watches, subject.rearm, subject.traced, setting)

    def _prepared(self, task: Task, built: Sequence[Path]) -> Guest:
        subject, guest = self.subject, self._logged
        first = next(iter(self._own_loads), None)
        if task in (Task.EXPLORE, Task.FINISH):
            guest = logged_run.to_the_end(subject, guest)
        files = (HostFile(path, f"{_FOLDER}/{path.name}") for path in (_explorer(), *built))
        return replace(
            guest,
            launcher=(_EXPLORER, "run", *guest.command),
            modules=tuple(
                load.after(f"{_EXPLORER} old-files") if load == first else load
                for load in guest.modules
            ),
            files=(*guest.files, *files),
            timeout=guest.timeout if guest.command else max(guest.timeout, _MIN_SECONDS_TO_BEGIN),
            reserved_bytes=RESERVED_BYTES + abi.STATE_BYTES,
            end_leftovers=True,
        )

    def run(
        self,
        task: Task,
        seconds: float,
        describe: Callable[[abi.Progress], str],
        built: Sequence[Path] = (),
    ) -> Ended:
        """`seconds` includes those that the state has already counted."""
        state = self.state
        state.settings.task = task
        state.settings.milliseconds = round(seconds * 1000)
        state.progress.ending, state.progress.has_begun = Ending.NONE, False
        self.visit(state)
        guest = self._prepared(task, built)
        with qemu.new_ram(guest.memory_mib) as ram, cache.scratch() as scratch:
            guest = replace(guest, ram=ram, console_log=scratch / "console.log")
            os.pwrite(ram, state.memory, ADDRESS)
            live = State.in_ram(ram)
            with progress.changing_step(lambda: describe(live.progress)):
                outcome = runner.run(
                    guest,
                    self.streams,
                    pulse=_Watch(live, self.visit).pulse,
                    when_stuck=hangs.sample,
                    checkpoint=self.checkpoint,
                )
            os.preadv(ram, [state.memory], ADDRESS)
            said = outcome.console_log.read_text(errors="replace")
        self.visit(state)
        with self.console_log.open("a") as log:
            log.write(said)
        outcome = replace(outcome, console_log=self.console_log)
        return Ended(outcome, _log_of(outcome, self.subject, said, state))


def _log_of(outcome: Outcome, subject: Subject, said: str, state: State) -> Log:
    """A crash's record gets the kernel's words, which only the console has, and the last calls."""
    assert outcome.reserved is not None
    log = area.decode(outcome.reserved, subject.watches, KINDS)
    blame = [markers.NOTE] if markers.caused_crash(outcome, said) else []
    message = ". ".join([(console.crash(said) or "").strip().partition("\n")[0], *blame])
    program = state.unfinished_program
    calls = [describe_call(program[:end]) for end in range(1, len(program) + 1)][-_LAST_CALLS:]
    text = "\n".join([message, *calls]).encode()
    records = (replace(r, text=text) if r.finding == Crash.kind() else r for r in log.records)
    return replace(log, records=tuple(records))
