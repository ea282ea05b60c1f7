"""What an audit's result means to a port."""

from collections.abc import Callable, Iterator

from smaplab.audit.kinds import AnyFinding, allocation
from smaplab.audit.kinds.direct_access import DirectAccess
from smaplab.audit.kinds.unchecked_address import UncheckedAddress
from smaplab.audit.kinds.uninitialized_copy import UninitializedCopy
from smaplab.audit.results.result import AuditResult
from smaplab.port.porter import Evidence, Line
from smaplab.port.rewrite.fixes import Fix

# From a line of the audited text to that of the original, and whether a port wrote it.
Origin = Callable[[str, int], tuple[int, bool]]


def unchanged(_: str, line: int) -> tuple[int, bool]:
    return line, False


def fix_for(finding: AnyFinding, origin: Origin = unchanged) -> Fix | None:
    if isinstance(finding, UncheckedAddress) and finding.file and finding.line:
        return Fix(finding.file, origin(finding.file, finding.line)[0], zeroes=False)
    made = finding.allocation if isinstance(finding, UninitializedCopy) else None
    if made and made.file and made.line and made.region != allocation.HANDED:
        return Fix(made.file, origin(made.file, made.line)[0], zeroes=True, local=made.name or "")
    return None


def direct_accesses(result: AuditResult, *, wild: bool = False) -> Iterator[tuple[Line, str]]:
    """A wild one never met a mapped address. An accessor would only hide what spoiled it."""
    for each in result.findings:
        if isinstance(each, DirectAccess) and bool(each.unmapped) == wild:
            yield Line(each.file or each.module or "", each.line or 0), each.function


def of(result: AuditResult) -> Evidence:
    has_run = result.loaded is True and bool(result.lines)
    return Evidence(
        direct=dict(direct_accesses(result)),
        suspected={
            Line(e.file or "", e.line or 0): e.function
            for e in result.suspects or ()
            if e.kind() == DirectAccess.kind()
        },
        missed={Line(e.file or "", e.line or 0) for e in result.missed_lines} if has_run else None,
        fixes=list(filter(None, map(fix_for, result.findings))),
    )
