"""An audit's result file."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Self, TypeVar

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from smaplab.audit.driver.places import Place, Site
from smaplab.audit.driver.provenance import Provenance
from smaplab.audit.kinds import KINDS, AnyFinding
from smaplab.audit.kinds.direct_access import DirectAccess
from smaplab.audit.kinds.suspect import AnySuspect
from smaplab.audit.results.known import Known
from smaplab.errors import Status
from smaplab.kernel.model import World
from smaplab.results import Document, RunInfo, Value


class Reachable(Place, frozen=True, kw_only=True):
    reached: bool

    @classmethod
    def unreached(cls, at: Place) -> Self:
        return cls(
            function=at.function, file=at.file, line=at.line, module=at.module, reached=False
        )


class EntryPoint(Reachable, frozen=True, kw_only=True):
    """A function that is exported, or has its address taken."""


class UserSite(Reachable, frozen=True, kw_only=True):
    """A line that reads or writes user memory, directly, by an accessor or through the kernel."""

    blocked_by: Site | UnsetType = UNSET  # the last condition that led away from it
    direct: bool | UnsetType = UNSET  # it has no accessor: it is a finding, or a suspect


class MissedLine(Place, frozen=True, kw_only=True):
    """One that has code, not all of which ran."""

    text: str = ""
    dead: str | UnsetType = UNSET  # the user's reason why it cannot run


class ModuleLines(Value, frozen=True, kw_only=True):
    module: str
    total: int
    missed: list[MissedLine]


class Interface(Value, frozen=True):
    kind: str
    name: str


class Parameter(Value, frozen=True):
    module: str
    name: str
    type: str


class Exploration(Value, frozen=True, kw_only=True):
    seed: int
    seconds: float  # of making calls, without the boots
    calls: int
    guests: int
    jobs: int = 1  # guests at once
    programs: int  # in the corpus
    ending: str
    interfaces: list[Interface]
    avoided: list[str] = []
    parameters: list[Parameter] = []


class ShadedFile(Value, frozen=True, kw_only=True):
    file: str
    text: str
    ran: list[int]  # numbers of lines
    missed: list[int]  # those with code that never ran


class Cause(StrEnum):
    """Of a problem, where something depends on which."""

    NO_GUEST = "no-guest"
    FULL_DISK = "full-disk"
    MISSED_DRIVER = "missed-driver"
    UNPROVEN = "unproven"  # it is judged anew from the result, as often as that is reported
    DEMAND = "demand"


class Problem(Value, frozen=True):
    """A reason why no findings would not mean clean."""

    status: int
    reason: str
    cause: Cause | UnsetType = UNSET

    @property
    def is_loss(self) -> bool:
        """Of the guest."""
        return self.status in (Status.GUEST_CRASHED, Status.TIMED_OUT)


class Swept(Value, frozen=True):
    inputs: str  # a digest, by which the sweep resumes
    shard: tuple[int, int, int]  # which, of how many, over how many drivers


@dataclass(frozen=True)
class AuditRun(RunInfo):
    world: str = ""


_Place = TypeVar("_Place", bound=Place)


class AuditResult(Document, frozen=True, kw_only=True):
    SECTION = "findings"
    WRITTEN_BY = "audit"

    driver: str = "driver"
    status: int = Status.CLEAN  # see with_status()
    problems: list[Problem] = []
    notes: list[str] = []
    dropped_hits: int = 0
    findings: list[AnyFinding]
    harmless: list[AnyFinding] = []
    entry_points: list[EntryPoint]
    user_sites: list[UserSite] | UnsetType = UNSET  # only a traced build knows them
    with_pass: bool | UnsetType = UNSET
    every_check_on: bool | UnsetType = UNSET
    checks_off: bool | UnsetType = UNSET  # other than by the user's own choice
    unseen: bool | UnsetType = UNSET  # something that ran could not be followed
    without_hardware: list[str] | UnsetType = UNSET  # modules that got or took no stand-in
    not_looked_for: list[str] | UnsetType = UNSET
    loaded: bool | UnsetType = UNSET  # the guest got as far as COMMAND
    lines: list[ModuleLines] | UnsetType = UNSET
    suspects: list[AnySuspect] | UnsetType = UNSET  # in code that did not run
    guesses: list[AnySuspect] | UnsetType = UNSET  # likewise, but they rest on one
    shaded_files: list[ShadedFile] | UnsetType = UNSET
    # Of a single audit.
    exploration: Exploration | UnsetType = UNSET
    world: str | UnsetType = UNSET
    rearm: str | UnsetType = UNSET
    command_status: int | UnsetType | None = UNSET
    console_log: str | UnsetType = UNSET
    records: int | UnsetType = UNSET
    conditions: str | UnsetType = UNSET  # as in a finding's trigger
    # Of a merged result.
    runs: list[AuditRun] | UnsetType = UNSET
    drivers: "list[AuditResult] | UnsetType" = UNSET  # the result of each, if there are many
    # Of one driver.
    source: Provenance | UnsetType = UNSET
    swept: Swept | UnsetType = UNSET
    # The baseline's findings that were not met.
    fixed: list[Known] | UnsetType = UNSET
    not_reached: list[Known] | UnsetType = UNSET
    not_reproduced: list[str] | UnsetType = UNSET  # the fingerprints whose reproducers were run

    @property
    def each_driver(self) -> "list[AuditResult]":
        return self.drivers or [self]

    @property
    def audits(self) -> list[AuditRun]:
        """The runs behind a result: one, or many if it was merged."""
        return self.runs or [AuditRun(**asdict(self.run), world=self.world or World.PROTECTED)]

    @property
    def failing(self) -> list[AnyFinding]:
        return [finding for finding in self.findings if finding.fails]

    @property
    def is_cut_short(self) -> bool:
        """Whether it did not run to its end. Running it again may help."""
        return any(each.cause not in (Cause.UNPROVEN, Cause.DEMAND) for each in self.problems)

    def could_find(self, kind: str) -> bool:
        needs_tracing = kind not in KINDS or KINDS[kind].NEEDS_TRACING
        is_whole = not (self.is_cut_short or self.dropped_hits or self.checks_off)
        return is_whole and (self.user_sites is not UNSET or not needs_tracing)

    @property
    def missed_lines(self) -> list[MissedLine]:
        return [line for module in self.lines or () for line in module.missed]

    @property
    def line_counts(self) -> tuple[int, int]:
        """How many ran, and how many are not dead."""
        total = sum(module.total for module in self.lines or ())
        missed = self.missed_lines
        return total - len(missed), total - sum(bool(line.dead) for line in missed)

    def not_dead(self, places: Sequence[_Place]) -> list[_Place]:
        dead = {(line.module, line.file, line.line) for line in self.missed_lines if line.dead}
        return [
            each
            for each in places
            if (each.module, each.file, each.line) not in dead or getattr(each, "reached", False)
        ]

    @property
    def live_sites(self) -> list[UserSite]:
        return self.not_dead(self.user_sites or [])

    @property
    def missed_entry_points(self) -> list[EntryPoint]:
        """But for those whose every line is dead."""
        dead = {(line.module, line.function) for line in self.missed_lines if line.dead}
        dead -= {(line.module, line.function) for line in self.missed_lines if not line.dead}
        return [
            e for e in self.entry_points if not e.reached and (e.module, e.function) not in dead
        ]

    @property
    def is_lost(self) -> bool:
        return any(problem.is_loss for problem in self.problems)

    @property
    def has_all_run(self) -> bool:
        """A direct access can be on any line."""
        ran, total = self.line_counts
        sites_ran = all(site.reached for site in self.live_sites)
        return (
            self.lines is not UNSET and ran == total and sites_ran and not self.missed_entry_points
        )

    @property
    def is_covered(self) -> bool:
        """Whether finding nothing means clean."""
        return self.every_check_on is True and self.has_all_run

    def with_status(self) -> Self:
        otherwise = Status.FINDINGS if self.failing or self.dropped_hits else Status.CLEAN
        statuses = [problem.status for problem in self.problems]
        by_signal = [status for status in statuses if status > max(Status)]
        status = min(by_signal or statuses, default=otherwise)
        return replace(self, status=status)

    def with_findings(self, findings: Iterable[AnyFinding]) -> Self:
        """One for each site, with its fingerprint, and the harmless apart."""
        merged = [replace(each, fingerprint=each.own_fingerprint()) for each in _by_site(findings)]
        return replace(
            self,
            user_sites=_with_direct_accesses(self.user_sites, merged),
            findings=[finding for finding in merged if not finding.is_apart],
            harmless=[finding for finding in merged if finding.is_apart],
        ).with_status()


_Position = tuple[str, int, str]


def identity(finding: AnyFinding) -> tuple[_Position, _Position, str, str, str]:
    related = finding.related.site if finding.related else finding
    own, other = (
        (site.file or "", site.line or 0, "" if site.line else site.symbol)
        for site in (finding, related)
    )
    return own, other, finding.kind(), finding.access, finding.module or ""


def _by_site(findings: Iterable[AnyFinding]) -> list[AnyFinding]:
    """Each keeps the details of its best rank, then of its most hits."""
    groups: dict[object, list[AnyFinding]] = {}
    for finding in sorted(findings, key=lambda found: (found.takes_a_lie, found.rank, -found.hits)):
        groups.setdefault(identity(finding), []).append(finding)
    merged = [
        replace(
            group[0],
            hits=sum(finding.hits for finding in group),
            reproducer=next(
                (each.reproducer for each in group if each.reproducer), group[0].reproducer
            ),
            trigger=next((each.trigger for each in group if each.trigger), UNSET),
            syscalls=sorted({name for finding in group for name in finding.syscalls}),
        )
        for group in groups.values()
    ]
    return sorted(merged, key=lambda found: (found.rank, identity(found)))


def _with_direct_accesses(
    sites: list[UserSite] | UnsetType, findings: Sequence[AnyFinding]
) -> list[UserSite] | UnsetType:
    if sites is UNSET:
        return UNSET
    direct = {
        (each.module, each.file, each.line): replace(
            UserSite.unreached(each), reached=True, direct=True
        )
        for each in findings
        if isinstance(each, DirectAccess)
    }
    kept = [site for site in sites if (site.module, site.file, site.line) not in direct]
    return sorted([*kept, *direct.values()], key=in_source_order)


def in_source_order(place: Place) -> tuple[str, str, int]:
    return place.module or "", place.file or "", place.line or 0
