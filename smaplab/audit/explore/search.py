"""Explores until the time is up, in as many guests as that takes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from smaplab.audit.driver.blocks import FileLine
from smaplab.audit.explore import abi
from smaplab.audit.explore import program as programs
from smaplab.audit.explore.abi import Ending, Task
from smaplab.audit.explore.c_source import describe_call
from smaplab.audit.explore.guests import Guests, fatal_records
from smaplab.audit.explore.state import State
from smaplab.audit.logger.area import Log, Record
from smaplab.audit.results.suppressions import Entry, reason_for
from smaplab.audit.session import coverage
from smaplab.audit.session.subject import Subject
from smaplab.host import disk, interrupts, mishaps
from smaplab.vm import model
from smaplab.vm.model import Outcome, Stage
from smaplab.vm.tasks import Leftovers
from smaplab.wording import duration, plural

_LEAST_TO_FINISH, _MOST_TO_FINISH = 5, 20  # seconds
_LEAKS_UNSEEN = "Some calls ran only in guests that were lost, so their leaks were not seen."
CUT_SHORT = "it was cut short"
_MEMORY_PANIC = re.compile(r"not syncing: (System is deadlocked on memory|Out of memory)")
_ALL_HAS_RUN = "every line had run, and nothing new came"
ENDINGS_FOR_ALL = (CUT_SHORT, _ALL_HAS_RUN)  # where one job ends so, the others need not go on
_SOCKET_IMPORTS = ("sock_", "sk_", "proto_", "_proto", "skb")


@dataclass
class Search:
    outcome: Outcome  # as if one guest had done it all
    log: Log
    guests: int = 0
    gaps: list[str] = field(default_factory=list)
    ending: str = ""
    has_unloaded: bool = False  # the last guest has
    notes: list[str] = field(default_factory=list)  # of what left nothing unseen

    def joined(self, other: "Search") -> "Search":
        """With another job's, but for the log. The weightier ending stands."""
        is_ours = self.ending == CUT_SHORT or other.ending not in ENDINGS_FOR_ALL
        ended = self if is_ours else other
        return replace(
            self,
            outcome=ended.outcome,
            ending=ended.ending,
            guests=self.guests + other.guests,
            gaps=self.gaps + other.gaps,
        )


def _goals(subject: Subject) -> list[list[int]]:
    graph = subject.graph
    targets = [graph.of_site(fact) for _, fact in subject.user_sites]
    targets += [graph.of_line(suspect.file, suspect.line) for suspect in subject.suspects]
    return [
        list(islice(graph.leading_to(blocks), 1 + abi.GOAL_GUARDS)) for blocks in targets if blocks
    ]


def _parts_to_run(subject: Subject, dead: Sequence[Entry]) -> list[list[int]]:
    """Of each line that a call could lead to."""
    callable_ = subject.graph.called_from(watch.name for watch in subject.entry_points)
    lines = (m for name in subject.graphs for m in coverage.missed_lines(subject, name, set()))
    alive = (FileLine(m.file or "", m.line or 0) for m in lines if not reason_for(m, dead))
    parts = {tuple(part) for line in alive for part in subject.graph.parts_of(line)}
    return [list(part) for part in sorted(parts) if callable_.intersection(part)]


def _has_sockets(subject: Subject) -> bool:
    return any(part in name for name in subject.imports for part in _SOCKET_IMPORTS)


def prepare(state: State, subject: Subject, seed: int, dead: Sequence[Entry]) -> None:
    state.corpus.random = seed
    state.settings.is_steered = subject.traced
    state.settings.probes_sockets = subject.traced and _has_sockets(subject)
    state.set_goals(_goals(subject))
    state.set_parts(_parts_to_run(subject, dead))


def _why_lost(outcome: Outcome, state: State) -> str | None:
    """Where no finding says why a guest ended, a sentence that does."""
    program = state.unfinished_program
    call = describe_call(program) if program else "a call"
    if state.progress.ending == Ending.OUT_OF_MEMORY or _MEMORY_PANIC.search(outcome.explanation):
        return "The guest ran out of memory, which the driver may have leaked."
    if outcome.ending == model.Ending.CRASHED:
        return f"The guest stopped during {call}, and left no stack: see {outcome.console_log}."
    if outcome.ending == model.Ending.EXITED and outcome.leftovers == Leftovers():
        return None  # it was only slow, and has ended since
    stuck = "".join(f" It was {task}." for task in outcome.leftovers.tasks[:1])
    return f"{call} did not return in time, outside the driver, and could not be killed.{stuck}"


def _keep_last_program(state: State, fatal: Sequence[Record]) -> None:
    state.latest_findings += [record.key for record in fatal]
    if program := state.unfinished_program:
        for key in state.latest_findings:
            state.add_reproducer(key, program, programs.last_call_alone(program))


def _ending(state: State) -> str:
    if state.progress.ending == Ending.TIME_IS_UP:
        return "the time was up"
    if state.corpus.entry_count:
        return _ALL_HAS_RUN
    return "no way into the driver was found"


def _stopped(search: Search, ending: model.Ending, reason: str) -> Search:
    outcome = replace(search.outcome, ending=ending, explanation=reason)
    return replace(search, outcome=outcome, ending=CUT_SHORT)


def failed(search: Search, reason: str) -> Search:
    return _stopped(search, model.Ending.SETUP_FAILED, reason)


def interrupted(search: Search, interrupt: interrupts.Interrupted) -> Search:
    reason = f"interrupted by {interrupt.name} while exploring"
    return _stopped(search, model.Ending.INTERRUPTED, reason)


def _take_in(search: Search, outcome: Outcome, fatal: Sequence[Record], guests: Guests) -> Search:
    """With its `ending`, unless another guest is wanted."""
    state = guests.state
    if outcome.ending == model.Ending.INTERRUPTED and (received := interrupts.received()):
        return interrupted(replace(search, outcome=outcome), received)
    if not state.progress.has_begun:
        return replace(search, outcome=outcome, ending=CUT_SHORT)
    exited = replace(outcome, ending=model.Ending.EXITED, status=0, leftovers=Leftovers())
    search = replace(search, outcome=exited)
    if outcome.status:
        reason = (
            f"the explorer failed in the guest, with status {outcome.status}: please report this"
        )
        return failed(search, reason)
    if outcome.stage == Stage.AFTERWARDS and not state.progress.running_count:
        if state.progress.ending in (Ending.TIME_IS_UP, Ending.DONE):
            return replace(search, ending=_ending(state), has_unloaded=True)
        if state.progress.ending == Ending.WANTS_NEW_GUEST:
            return search
    search.gaps += [] if fatal else filter(None, [_why_lost(outcome, state)])
    _keep_last_program(state, fatal)
    if state.progress.milliseconds >= state.settings.milliseconds:
        return replace(search, ending="the time was up")
    return search


def _finish(search: Search, guests: Guests, seconds: float) -> None:
    """Leaks show on unloading, which a guest that was lost never came to. So do failed loads."""
    state = guests.state
    fails_loading = state.progress.loading_allocates and not state.settings.job
    reloading = guests.reloading() if fails_loading else ()
    if search.guests == 1 and search.has_unloaded:
        state.corpus.growers_run = state.corpus.grower_count
    if not reloading and state.corpus.growers_run == state.corpus.grower_count:
        return
    state.settings.reload, state.corpus.reloading = (
        guests.reload_line().encode(),
        state.store(reloading),
    )
    explored = state.progress.milliseconds
    seconds = explored / 1000 + min(max(seconds / 3, _LEAST_TO_FINISH), _MOST_TO_FINISH)
    while state.progress.milliseconds < 1000 * seconds and not interrupts.received():
        _, log = guests.run(Task.FINISH, seconds, lambda _: "Failing the driver's loading")
        log = guests.with_stable_keys(log)
        search.log = search.log.joined(log)
        _keep_last_program(state, fatal_records(log))
        # Anything else would only happen again.
        if not (state.progress.running_count or state.progress.ending == Ending.WANTS_NEW_GUEST):
            break
        if not state.progress.has_begun:
            break
    search.gaps += [_LEAKS_UNSEEN] * (state.corpus.growers_run < state.corpus.grower_count)
    state.progress.milliseconds = explored


def run(
    guests: Guests,
    seconds: float,
    when_explored: Callable[[Search], None] = lambda _: None,
    other_calls: Callable[[], int] = lambda: 0,
) -> Search:
    """`when_explored` is called before what needs the driver to be unloaded."""
    search: Search | None = None

    def describe(now: abi.Progress) -> str:
        counts = plural(now.calls + other_calls(), "call")
        return f"Exploring: {duration(now.milliseconds // 1000)} of {duration(seconds)}, {counts}"

    while not (search and search.ending):
        try:
            outcome, log = guests.run(Task.EXPLORE, seconds, describe)
            log = guests.with_stable_keys(log)
            search = search or Search(outcome, log)
            search.log = search.log.joined(log) if search.guests else log
            search.guests += 1
            search = _take_in(search, outcome, fatal_records(log), guests)
            if search.ending:
                when_explored(search)
            if search.ending not in ("", CUT_SHORT) and guests.subject.traced:
                _finish(search, guests, seconds)
        except interrupts.Interrupted as interrupt:
            if search is None:
                raise
            return interrupted(search, interrupt)
        except Exception as error:  # the findings so far are still worth having
            if search is None or isinstance(explained := mishaps.explained(error), disk.FullError):
                raise
            return failed(search, str(explained))
    return search
