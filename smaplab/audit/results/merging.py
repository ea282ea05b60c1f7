"""Merges results. Runs of one driver add up, and different drivers are also kept apart."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from smaplab import results
from smaplab.audit.driver.places import Place
from smaplab.audit.kinds.suspect import Suspect
from smaplab.audit.results import migration
from smaplab.audit.results.result import (
    AuditResult,
    EntryPoint,
    ModuleLines,
    Reachable,
    ShadedFile,
    UserSite,
)

_Reachable = TypeVar("_Reachable", bound=Reachable)
_Item = TypeVar("_Item")


def _merged(places: Iterable[_Reachable], same: Callable[[Place], object]) -> list[_Reachable]:
    """Each is reached if any run reached it."""
    merged: dict[object, _Reachable] = {}
    for place in places:
        first = merged.get(same(place), place)
        merged[same(place)] = replace(first, reached=first.reached or place.reached)
    return list(merged.values())


def _merged_entry_points(parts: Sequence[AuditResult]) -> list[EntryPoint]:
    entries = (entry for part in parts for entry in part.entry_points)
    return _merged(entries, lambda entry: (entry.module, entry.file, entry.function))


def _merged_user_sites(parts: Sequence[AuditResult]) -> list[UserSite] | UnsetType:
    if all(part.user_sites is UNSET for part in parts):
        return UNSET
    sites = (site for part in parts for site in part.user_sites or ())
    merged = _merged(sites, lambda site: (site.module, site.file, site.line, site.function))
    # A suspect whose line ran in another audit, and did not fault, is no site.
    standing = {(s.module, s.where) for s in _merged_suspects([p.suspects for p in parts]) or ()}
    return [s for s in merged if s.reached or not s.direct or (s.module, s.where) in standing]


def _merged_lines(parts: Sequence[AuditResult]) -> list[ModuleLines] | UnsetType:
    merged: dict[str, ModuleLines] = {}
    for module in (module for part in parts for module in part.lines or ()):
        first = merged.get(module.module, module)
        also = {(line.file, line.line) for line in module.missed}
        missed = [line for line in first.missed if (line.file, line.line) in also]
        merged[module.module] = replace(first, missed=missed)
    return UNSET if all(part.lines is UNSET for part in parts) else list(merged.values())


def _merged_suspects(lists: Sequence[list[Suspect] | UnsetType]) -> list[Suspect] | UnsetType:
    """One stands only if every audit left it."""
    listing = [each for each in lists if each is not UNSET]
    return [each for each in listing[0] if all(each in o for o in listing)] if listing else UNSET


def _merged_files(parts: Sequence[AuditResult]) -> list[ShadedFile] | UnsetType:
    merged: dict[tuple[str, str], ShadedFile] = {}
    for file in (file for part in parts for file in part.shaded_files or ()):
        first = merged.get((file.file, file.text), file)
        ran = {*first.ran, *file.ran}
        missed = {*first.missed, *file.missed} - ran
        merged[file.file, file.text] = replace(file, ran=sorted(ran), missed=sorted(missed))
    return list(merged.values()) or UNSET


def _summed(parts: Sequence[AuditResult]) -> AuditResult:
    """What adds up in the same way for runs of one driver and for different drivers."""
    scopes = [part.not_looked_for for part in parts if part.not_looked_for is not UNSET]
    is_known = len(scopes) == len(parts)
    return AuditResult(
        run=results.describe_run(),
        driver=", ".join(dict.fromkeys(part.driver for part in parts)),
        runs=[run for part in parts for run in part.audits],
        problems=[problem for part in parts for problem in part.problems],
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        dropped_hits=sum(part.dropped_hits for part in parts),
        findings=[],
        entry_points=[],
        with_pass=all(part.with_pass is True for part in parts),
        every_check_on=all(part.every_check_on is True for part in parts),
        checks_off=any(part.checks_off for part in parts),
        unseen=any(part.unseen for part in parts),
        loaded=any(part.loaded for part in parts),
        not_looked_for=list(dict.fromkeys(k for s in scopes for k in s)) if is_known else UNSET,
    )


def merge(parts: Sequence[AuditResult]) -> AuditResult:
    """Of runs of one driver."""
    is_one = len(parts) == 1
    always_without = set.intersection(*(set(part.without_hardware or ()) for part in parts))
    return replace(
        _summed(parts),
        entry_points=_merged_entry_points(parts),
        user_sites=_merged_user_sites(parts),
        lines=_merged_lines(parts),
        exploration=parts[0].exploration if is_one else UNSET,
        conditions=parts[0].conditions if is_one else UNSET,
        not_reproduced=[each for part in parts for each in part.not_reproduced or ()] or UNSET,
        suspects=_merged_suspects([part.suspects for part in parts]),
        guesses=_merged_suspects([part.guesses for part in parts]),
        shaded_files=_merged_files(parts),
        without_hardware=sorted(always_without) or UNSET,
    ).with_findings(found for part in parts for found in part.findings + part.harmless)


def _names(part: AuditResult) -> set[str]:
    """Runs that share one of these are of one driver, wherever its folder was."""
    if part.swept:
        return {f"swept as {part.driver}"}
    places = (*part.entry_points, *part.findings)
    modules = {*(part.source.modules if part.source else ()), *(p.module for p in places)}
    return {f"module {name}" for name in modules if name} or {f"path {part.driver}"}


def _by_driver(parts: Iterable[AuditResult]) -> list[list[AuditResult]]:
    groups: list[tuple[set[str], list[AuditResult]]] = []
    for part in parts:
        names = _names(part)
        group = next((group for group in groups if group[0] & names), None)
        if group is None:
            groups.append((names, [part]))
        else:
            group[0].update(names)
            group[1].append(part)
    return [runs for _, runs in groups]


def _one_driver(runs: Sequence[AuditResult]) -> AuditResult:
    merged = merge(runs)
    sources = {run.source.digest: run for run in runs if run.source and run.source.digest}
    notes = []
    if len(sources) > 1:
        which = ", ".join(f"{run.driver} ({digest})" for digest, run in sources.items())
        notes.append(
            f"These runs are of different sources, so their lines may not match: {which}. "
            "Merge runs of one source."
        )
    source = runs[-1].source
    fixed = {known.identity for run in runs for known in run.fixed or () if not notes}
    unconfirmed = (
        known for run in runs for known in (*(run.not_reached or ()), *(run.fixed or ()))
    )
    met = {finding.fingerprint for finding in merged.findings}
    judged = any(run.fixed is not UNSET for run in runs)
    missing = list({k.identity: k for k in unconfirmed if k.fingerprint not in met}.values())
    return replace(
        merged,
        notes=merged.notes + notes,
        every_check_on=merged.every_check_on and not notes,
        source=replace(source, digest=None) if source and notes else source,
        swept=runs[0].swept,
        fixed=[known for known in missing if known.identity in fixed] if judged else UNSET,
        not_reached=[known for known in missing if known.identity not in fixed]
        if judged
        else UNSET,
    )


def _missing_shards(drivers: Sequence[AuditResult]) -> Iterator[str]:
    shards = {driver.swept.shard for driver in drivers if driver.swept}
    for total, listed in sorted({(total, listed) for _, total, listed in shards}):
        numbers = range(1, min(total, listed) + 1)
        if absent := [str(n) for n in numbers if (n, total, listed) not in shards]:
            yield f"This is a part of a sweep: it lacks shard {', '.join(absent)} of {total}."


def _joined(lists: Iterable[list[_Item] | UnsetType]) -> list[_Item] | UnsetType:
    given = [each for each in lists if each is not UNSET]
    return [item for each in given for item in each] if given else UNSET


def with_drivers(whole: AuditResult, drivers: Sequence[AuditResult]) -> AuditResult:
    """Their lists follow one another. Two drivers' findings stay two, however alike they are."""
    return replace(
        whole,
        drivers=list(drivers),
        findings=[replace(f, driver=each.driver) for each in drivers for f in each.findings],
        harmless=[replace(f, driver=each.driver) for each in drivers for f in each.harmless],
        entry_points=[entry for each in drivers for entry in each.entry_points],
        user_sites=_joined(each.user_sites for each in drivers),
        suspects=_joined(each.suspects for each in drivers),
        lines=_joined(each.lines for each in drivers),
        fixed=_joined(each.fixed for each in drivers),
        not_reached=_joined(each.not_reached for each in drivers),
    ).with_status()


def of_drivers(drivers: Sequence[AuditResult]) -> AuditResult:
    return with_drivers(_summed(drivers), drivers)


def caveats(result: AuditResult) -> Iterator[str]:
    """What is to be said of a result of many drivers, beyond what each says itself."""
    own = {note for driver in result.each_driver for note in driver.notes}
    yield from (note for note in result.notes if note not in own)
    yield from _missing_shards(result.each_driver)


def merge_files(paths: Iterable[Path]) -> AuditResult:
    distinct = {os.path.realpath(path): path for path in paths}
    files = [migration.load(path) for path in distinct.values()]
    given = enumerate(part for file in files for part in file.each_driver)
    # A sweep's own file repeats those of its drivers, and each audit counts once.
    parts = list({(p.driver, repr(p.run)) if p.swept else n: p for n, p in given}.values())
    groups = _by_driver(parts)
    if len(groups) == 1 and not parts[0].swept:
        return _one_driver(parts)
    return of_drivers([runs[0] if len(runs) == 1 else _one_driver(runs) for runs in groups])
