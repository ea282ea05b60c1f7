"""What a result must show before its status is 0: by default, and at a CI job's request."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import UNSET
from msgspec.structs import replace

from smaplab.audit.results.result import AuditResult, Cause, Problem
from smaplab.errors import Status

_ACCEPT = "--allow-partial accepts that"


@dataclass(frozen=True)
class Demands:
    min_reach: float | None = None  # a percentage of the user sites
    require_pass: bool = False
    allow_partial: bool = False

    def apply(self, result: AuditResult) -> AuditResult:
        """After triage, which may set sites aside and accept findings."""
        problems = [each for each in result.problems if each.cause != Cause.UNPROVEN]
        if result.drivers:
            drivers = list(map(Demands(allow_partial=self.allow_partial).apply, result.drivers))
            result = replace(result, drivers=drivers)
            problems += [p for d in drivers for p in d.problems if p.cause == Cause.UNPROVEN]
        elif not any(each.cause != Cause.DEMAND for each in problems):
            problems += [_problem(reason, Cause.UNPROVEN) for reason in self._unproven(result)]
        unmet = [_problem(reason, Cause.DEMAND) for reason in self._unmet(result)]
        problems += [each for each in unmet if each not in problems]
        return replace(result, problems=problems).with_status()

    def _unproven(self, result: AuditResult) -> Iterator[str]:
        if (sites := result.live_sites) and not any(site.reached for site in sites):
            yield "the driver has user sites, and none of them ran"
        if self.allow_partial:
            return
        if result.checks_off:
            yield f"not every check was on, as the notes say; {_ACCEPT}"
        elif result.unseen and not result.failing:
            yield f"some of what ran could not be followed, as the notes say; {_ACCEPT}"
        elif (names := _missed_for_want_of_hardware(result)) and not result.failing:
            yield f"user sites of {names} did not run, and it had no stand-in device; {_ACCEPT}"

    def _unmet(self, result: AuditResult) -> Iterator[str]:
        if self.require_pass and result.with_pass is not True:
            yield "--require-pass was given, and the driver is not known to be built with the pass"
        if not self.min_reach:
            return
        asked = f"--min-reach asks for {self.min_reach:g}% of the user sites"
        if result.user_sites is UNSET:
            yield f"{asked}, which only an audit with the pass and every check can list"
            return
        ran, total = sum(site.reached for site in result.live_sites), len(result.live_sites)
        if 100 * ran < self.min_reach * total:
            yield f"{asked}, and {ran:,} of {total:,} ran"


def _missed_for_want_of_hardware(result: AuditResult) -> str:
    missed = {site.module for site in result.live_sites if not site.reached}
    return ", ".join(name for name in result.without_hardware or () if name in missed)


def _problem(reason: str, cause: Cause) -> Problem:
    return Problem(Status.COMMAND_FAILED, reason, cause)
