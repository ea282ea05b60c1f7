"""One audit: the guest runs under the logger, and what it logged becomes a result."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import UNSET

from smaplab.audit import kinds
from smaplab.audit.driver.symbolize import Symbolizer
from smaplab.audit.kinds import AnyFinding
from smaplab.audit.kinds.access import StrayAccess
from smaplab.audit.kinds.crash import Crash
from smaplab.audit.kinds.describe import Describer
from smaplab.audit.kinds.hang import Hang
from smaplab.audit.logger import area, hangs, markers
from smaplab.audit.logger import module as logger
from smaplab.audit.logger.area import Log, Record
from smaplab.audit.results.result import AuditResult, Cause, Problem
from smaplab.audit.session import aftermath, coverage
from smaplab.audit.session.subject import Subject
from smaplab.errors import Status
from smaplab.host import interrupts
from smaplab.vm import runner
from smaplab.vm.model import Ending, Guest, Outcome, Stage
from smaplab.vm.streams import Streams
from smaplab.wording import plural

Found = list[tuple[Record, AnyFinding]]

_COMMAND_NOT_FOUND = 127
_ENDING_STATUS = {
    Ending.SETUP_FAILED: Status.SETUP_FAILED,
    Ending.CRASHED: Status.GUEST_CRASHED,
    Ending.TIMED_OUT: Status.TIMED_OUT,
}


def _refusals(subject: Subject, outcome: Outcome) -> dict[str, str]:
    names = (module.name for module in subject.modules)
    return {name: outcome.refusals[name] for name in names if name in outcome.refusals}


def _listed(refusals: dict[str, str]) -> str:
    return ", ".join(f"{name} ({reason})" for name, reason in refusals.items())


def _notes(subject: Subject, outcome: Outcome, log: Log) -> Iterator[str]:
    yield from coverage.unloaded_modules(subject, log)
    yield from aftermath.notes(subject.modules, outcome.leftovers)
    failed = outcome.ending == Ending.EXITED and outcome.status not in (0, _COMMAND_NOT_FOUND)
    if subject.traced and failed:
        yield (
            "Unwritten memory was filled with markers, on which a driver that uses it may fail. "
            "--direct-only leaves it alone."
        )
    if markers.caused_crash(outcome, outcome.console_log.read_text(errors="replace")):
        yield markers.NOTE


def _problems(subject: Subject, outcome: Outcome, log: Log) -> Iterator[Problem]:
    yield from aftermath.problems(subject.modules, outcome.leftovers)
    if outcome.ending == Ending.INTERRUPTED and (interrupt := interrupts.received()):
        yield Problem(interrupt.status, outcome.explanation)
    elif outcome.ending != Ending.EXITED:
        yield Problem(_ENDING_STATUS[outcome.ending], outcome.explanation)
    elif (refusals := _refusals(subject, outcome)) and len(refusals) == len(subject.modules):
        yield Problem(Status.SETUP_FAILED, f"the guest could not load {_listed(refusals)}")
    elif outcome.status != 0:
        reason = f"COMMAND failed with status {outcome.status}"
        if outcome.status == _COMMAND_NOT_FOUND:
            reason += ": --program and --share-host bring in host programs"
        yield Problem(Status.COMMAND_FAILED, reason)
    elif not log.running:
        reason = "the logger did not start, or its memory was overwritten"
        yield Problem(Status.SETUP_FAILED, reason)
    elif coverage.command_missed_driver(subject, log):
        yield Problem(
            Status.COMMAND_FAILED,
            "COMMAND reached no entry point of the driver",
            Cause.MISSED_DRIVER,
        )
    if log.mismatched_modules:
        reason = "COMMAND loaded another build of the driver, whose lines are unknown"
        yield Problem(Status.SETUP_FAILED, reason)
    if log.broken_invariants:
        reason = "the logger failed a check of its own: please report this, with the console log"
        yield Problem(Status.SETUP_FAILED, reason)
    if log.unknown_records:
        records = plural(log.unknown_records, "record")
        reason = f"the logger's memory was overwritten: it has {records} of an unknown kind"
        yield Problem(Status.SETUP_FAILED, reason)


def describer_of(subject: Subject, guest: Guest, log: Log) -> Describer:
    symbolizer = Symbolizer(guest.kernel, subject.modules, [*log.records, *log.unfollowed])
    usermode = any(name.startswith("smaplab_usermode_") for name in subject.imports)
    return Describer(
        symbolizer, guest, subject.source_folders, subject.facts, subject.graph, usermode
    )


def findings_in(log: Log, describer: Describer) -> Found:
    made = ((each, kinds.KINDS[each.finding].from_record(each, describer)) for each in log.records)
    return _without_repeats([(record, finding) for record, finding in made if finding])


def without_findings(
    subject: Subject, outcome: Outcome, log: Log, describer: Describer
) -> AuditResult:
    guest = describer.guest
    checks_off = list(coverage.checks_off(subject, log, guest.kernel))
    unseen = list(coverage.unseen(log, describer))
    gaps = [*subject.notes, *checks_off, *unseen]
    if refusals := _refusals(subject, outcome):
        gaps.append(f"Refused to load, and so not audited: {_listed(refusals)}.")
        log = replace(log, loaded_modules=log.loaded_modules.union(refusals))  # they still count
    return AuditResult(
        run=runner.describe_run(guest.kernel, guest.accelerator),
        driver=subject.name,
        source=subject.source or UNSET,
        world=guest.world,
        rearm=subject.rearm,
        problems=list(_problems(subject, outcome, log)),
        notes=[*gaps, *_notes(subject, outcome, log)],
        command_status=outcome.status,
        console_log=str(outcome.console_log),
        records=len(log.records),
        dropped_hits=log.dropped_hits,
        findings=[],
        entry_points=coverage.entry_points(subject, log),
        user_sites=coverage.user_sites(subject, log),
        suspects=coverage.suspects(subject, log),
        guesses=coverage.suspects(subject, log, guesses=True),
        lines=coverage.lines(subject, log),
        loaded=outcome.stage in (Stage.COMMAND, Stage.AFTERWARDS)
        and (not refusals or len(refusals) < len(subject.modules)),
        checks_off=bool(checks_off),
        unseen=bool(unseen),
        not_looked_for=list(kinds.NOT_LOOKED_FOR),
        with_pass=subject.with_pass,
        every_check_on=subject.traced and not gaps,
    )


def _with_stack(outcome: Outcome, finding: AnyFinding) -> Outcome:
    frames = [f"    {frame.function}  {frame.where}".rstrip() for frame in finding.stack]
    lines = [outcome.explanation, *["  Its stack:"] * bool(frames), *frames]
    if isinstance(finding, Crash) and finding.last_line:
        lines.append(f"  The driver's code that ran last starts at {finding.last_line.where}.")
    return replace(outcome, explanation="\n".join(lines))


def explain_ending(outcome: Outcome, found: Found, explores: bool) -> tuple[Outcome, Found]:
    """A crash under COMMAND, or anything that stops the loading, is a problem and not a finding."""
    endings = (Crash, Hang) if outcome.stage == Stage.LOADING else () if explores else (Crash,)
    for _, finding in found:
        if isinstance(finding, endings):
            outcome = _with_stack(outcome, finding)
    return outcome, [(record, each) for record, each in found if not isinstance(each, endings)]


def _place(finding: AnyFinding) -> tuple[str, str, str]:
    return finding.kind(), finding.where, finding.related.site.where if finding.related else ""


def _without_repeats(found: Found) -> Found:
    """`x++` is one fault, though it reads and then writes."""
    strays = (each for _, each in found if isinstance(each, StrayAccess))
    written = {_place(each) for each in strays if each.access == "write"}
    return [
        (r, each) for r, each in found if not (each.access == "read" and _place(each) in written)
    ]


def conclude(subject: Subject, guest: Guest, outcome: Outcome) -> AuditResult:
    assert outcome.reserved is not None
    log = area.decode(outcome.reserved, subject.watches, kinds.KINDS)
    describer = describer_of(subject, guest, log)
    outcome, found = explain_ending(outcome, findings_in(log, describer), explores=False)
    bare = without_findings(subject, outcome, log, describer)
    return bare.with_findings(finding for _, finding in found)


def to_the_end(subject: Subject, guest: Guest) -> Guest:
    """A driver's exit has lines too."""
    own = {module.name for module in subject.modules} if subject.traced else set()
    leaving = (load for load in guest.modules if load.name in own or (own and load.is_plug_in))
    unload = tuple(load.name for load in leaving)[::-1]
    last = (f"/sys/module/{logger.MODULE}/parameters/test_ends",) * bool(unload)
    return replace(guest, end_leftovers=True, unload=(*unload, *last))


def run(subject: Subject, guest: Guest, streams: Streams) -> AuditResult:
    logged = logger.attach(guest, subject.watches, subject.rearm, subject.traced)
    when_stuck = hangs.sample if subject.modules else None
    outcome = runner.run(to_the_end(subject, logged), streams, when_stuck=when_stuck)
    return conclude(subject, guest, outcome)
