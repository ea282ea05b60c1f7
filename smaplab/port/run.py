"""One port, from a driver's folder to a checked patch. The command and the benchmark call it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from smaplab import results
from smaplab.audit import run as audit
from smaplab.audit.explore.campaign import Explored
from smaplab.audit.kinds.direct_access import DirectAccess
from smaplab.audit.run import Request
from smaplab.build import syntax_trees
from smaplab.build.source import Source
from smaplab.errors import Status, UsageError
from smaplab.host import cache, progress
from smaplab.port import evidence as evidences
from smaplab.port.check import builds
from smaplab.port.checks import Checker, Report
from smaplab.port.patch import Patch
from smaplab.port.porter import RTL_HEADER, Evidence, Line, Port, Porter, Verdict
from smaplab.port.refusal import Pattern
from smaplab.port.result import Fixed, Left, Outcome, Ported, PortResult
from smaplab.port.rewrite.accessors import Target
from smaplab.port.syntax.tree import Program
from smaplab.vm.streams import Streams

DEFAULT_SECONDS = 5  # of exploring, in each of the two audits
_ROUNDS = 4
Place = tuple[str, str]  # a file and a function


@dataclass(frozen=True)
class Done:
    result: PortResult
    patch: bytes
    texts: dict[str, bytes]  # of the files that it changes
    last_audit: Explored  # of the ported driver, if that was audited


class _Rounds:
    """What a check finds goes into the next round: more sites and fixes, or fewer edits."""

    def __init__(self, request: Request, target: Target, before: Explored, scratch: Path) -> None:
        self._folder, self._target = request.path, target
        kernel, _ = request.kernel()
        others = request.drivers.other_drivers(kernel)
        trees = syntax_trees.build(request.path, kernel, request.drivers.recipe, others)
        self._program = Program(request.path, trees)
        self._checker = Checker(request, before, scratch)
        self._withdrawn: dict[Place, str] = {}
        self._learn(evidences.of(before.result))

    def _learn(self, evidence: Evidence) -> None:
        self._evidence = evidence
        with progress.step("Following user pointers"):
            self._porter = Porter(self._program, evidence, self._target)

    def run(self) -> tuple[Port, Patch, Report]:
        for number in range(_ROUNDS + 1):
            with progress.step("Writing the patch"):
                port = self._porter.port(self._withdrawn)
            patch, report = Patch(self._folder, port.texts), Report()
            if patch.files:
                with builds.edited(self._folder, port.texts) as folder:
                    report = self._checker.check(folder, patch, port)
            reason = report.difference or next(iter(report.blamed.values()), "")
            if reason and number >= _ROUNDS - 1:
                self._withdrawn |= dict.fromkeys(
                    port.edited, f"the patch failed its checks: {reason}"
                )
            elif reason:
                self._withdrawn |= self._culprits(port, report)
            elif number >= _ROUNDS - 1 or not self._learn_from(report, patch, port):
                break
        return port, patch, report

    def _culprits(self, port: Port, report: Report) -> dict[Place, str]:
        around = ((self._porter.function_around(at), why) for at, why in report.blamed.items())
        found = {
            (f.file, f.name): why for f, why in around if f and (f.file, f.name) in port.edited
        }
        if found:
            return found
        reason = report.difference or next(iter(report.blamed.values()))
        suspects = sorted(port.edited)
        while len(suspects) > 1 and report.difference:
            half = suspects[: len(suspects) // 2]
            texts = self._porter.port(
                self._withdrawn | dict.fromkeys(set(port.edited) - set(half), "")
            ).texts
            with builds.edited(self._folder, texts) as folder:
                is_among = self._checker.differs(folder)
            suspects = half if is_among else suspects[len(half) :]
        return dict.fromkeys(suspects, f"once it was ported, {reason}")

    def _learn_from(self, report: Report, patch: Patch, port: Port) -> bool:
        """The second audit explores further, and sees what only an accessor shows."""
        if report.audit is None:
            return False
        left = {each.at for each in port.sites if each.refusal}
        direct = {
            Line(at.file, patch.origin_of(*at)[0]): function
            for at, function in evidences.direct_accesses(report.audit.result)
        }
        direct = {
            at: name
            for at, name in direct.items()
            if at not in left and at not in self._evidence.direct
        }
        found = (evidences.fix_for(each, patch.origin_of) for each in report.audit.result.findings)
        fixes = [each for each in found if each and each not in port.fixes]
        if direct or fixes:
            known = self._evidence
            self._learn(
                replace(known, direct={**known.direct, **direct}, fixes=[*known.fixes, *fixes])
            )
        return bool(direct or fixes)


def _left(verdicts: list[Verdict]) -> Iterator[Left]:
    for at, function, refusal, *_ in verdicts:
        if refusal:
            yield Left(
                file=at.file,
                line=at.line,
                function=function,
                reason=refusal.reason,
                pattern=refusal.pattern,
            )


def _still_direct(port: Port, patch: Patch, report: Report) -> Iterator[Left]:
    """What the second audit saw, where we thought that nothing was left."""
    if report.audit is None:
        return
    known = {(each.at.file, each.function) for each in port.sites if each.refusal}
    seen = report.audit.result
    accesses = (*evidences.direct_accesses(seen), *evidences.direct_accesses(seen, wild=True))
    for at, function in accesses:
        if (at.file, function) not in known:
            line, reason = (
                patch.origin_of(*at)[0],
                "the ported driver still touches user memory here",
            )
            yield Left(
                file=at.file, line=line, function=function, reason=reason, pattern=Pattern.CAPTURE
            )


def _wild(before: Explored, port: Port) -> Iterator[Left]:
    reason = "nothing was mapped where it pointed, so the pointer may be a wild one and no caller's"
    for at, function in evidences.direct_accesses(before.result, wild=True):
        if all(each.at != at for each in port.sites):
            yield Left(
                file=at.file,
                line=at.line,
                function=function,
                reason=reason,
                pattern=Pattern.ACCESSOR,
            )


def _result(
    request: Request, target: Target, before: Explored, port: Port, patch: Patch, report: Report
) -> PortResult:
    every = (*_still_direct(port, patch, report), *_wild(before, port), *_left(port.sites))
    left = list({(each.file, each.line): each for each in every}.values())
    places = {Line(each.file, each.line) for each in left}
    is_checked = all(each.outcome == Outcome.PASSED for each in report.checks)
    is_compared = any(
        each.name == "replay" and each.outcome == Outcome.PASSED for each in report.checks
    )
    ported = [
        Ported(
            file=e.at.file, line=e.at.line, function=e.function, tested=e.was_seen and is_compared
        )
        for e in port.sites
        if e.at not in places
    ]
    fixed = [
        Fixed(file=each.at.file, line=each.at.line, function=each.function, fix=each.done)
        for each in port.fixes.values()
        if each.done
    ]
    last = (report.audit or before).result
    is_blind = not patch.files and (
        before.result.with_pass is not True or before.result.loaded is not True
    )
    is_untested = bool(ported) and not any(each.tested for each in ported)
    has_failed = any(each.outcome == Outcome.FAILED for each in report.checks)
    unproven = Status.COMMAND_FAILED if is_blind or is_untested or not is_checked else Status.CLEAN
    return PortResult(
        run=results.describe_run(before.result.run.kernel, before.result.run.accelerator),
        driver=request.drivers.driver_name or str(request.path),
        to=target,
        status=Status.FINDINGS if left or has_failed else unproven,
        ported=ported,
        left=sorted(left, key=lambda each: (each.file, each.line)),
        fixed=fixed,
        checks=report.checks,
        findings=[each for each in last.findings if not isinstance(each, DirectAccess)],
        notes=[
            *(
                f"The first audit was cut short: {e.reason.splitlines()[0]}."
                for e in before.result.problems
                if before.result.is_cut_short
            ),
            *(
                f"{e.at.file}:{e.at.line} was not fixed: {e.refusal.reason}."
                for e in port.fixes.values()
                if e.refusal
            ),
        ],
    )


def run(request: Request, target: Target | None, streams: Streams | None = None) -> Done:
    """`request` is that of the first audit, and must explore."""
    if not request.path.is_dir():
        name = request.drivers.driver_name or request.path
        raise UsageError(f"a port changes source, and {name} has none", "Give the driver's folder.")
    uses_rtl = Source(request.path.resolve()).mentions(RTL_HEADER)
    target = target or (Target.RTL if uses_rtl else Target.LINUX)
    before = audit.run(request, streams)
    with cache.scratch() as scratch:
        port, patch, report = _Rounds(request, target, before, scratch).run()
    result = _result(request, target, before, port, patch, report)
    untested = {(each.file, each.line) for each in result.ported if not each.tested}
    return Done(result, patch.text(untested), port.texts, report.audit or before)
