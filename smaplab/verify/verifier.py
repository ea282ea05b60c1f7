"""The verifier's entry points: check() gives a verdict, and require() insists on a good one."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from smaplab.build.instrument import Instrumentation
from smaplab.build.records import STAC, Record
from smaplab.errors import SmaplabError, UsageError
from smaplab.host import progress
from smaplab.verify import entries, image, marks, paths, tables
from smaplab.verify.callees import Lists, read_lists
from smaplab.verify.flow import Ac, Explorer
from smaplab.verify.graph import Exit
from smaplab.verify.image import DamagedError
from smaplab.verify.model import Counts, Finding, Rule, Step, Verdict
from smaplab.verify.program import Program

_FINDINGS_IN_AN_ERROR = 3


def check(path: Path, lists: Lists | None = None) -> Verdict:
    try:
        with _without_collection():
            loaded = image.load(path)
            return _judge(path, Program(loaded, tables.read(loaded)), lists or read_lists())
    except DamagedError as error:
        raise UsageError(f"{path} is damaged: {error}", "Build it or copy it again.") from error


def require(path: Path, instrumentation: Instrumentation | None = None) -> Verdict:
    """Raise unless an enforce build is proven. `instrumentation` supplies its helper lists."""
    lists = None
    if instrumentation:
        lists = read_lists(instrumentation.extra_helpers, instrumentation.default_helpers)
    verdict = check(path, lists)
    if not verdict.passed:
        first = verdict.findings[:_FINDINGS_IN_AN_ERROR]
        lines = [f"  {finding.place}: {finding.message}" for finding in first if finding.place]
        raise SmaplabError(
            "\n".join([verdict.conclusion, *lines]), "`smaplab verify` lists every finding."
        )
    return verdict


@contextmanager
def _without_collection() -> Iterator[None]:
    """A kernel's graphs are millions of live objects, which the collector would walk repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _judge(path: Path, program: Program, lists: Lists) -> Verdict:
    if reason := _not_enforced(program):
        return Verdict(path, (Finding(Rule.NOT_ENFORCED, reason),), Counts())
    with progress.step(f"Reading {path.name}", total=len(program.opted_in)) as advance:
        program.read_all(advance)
    with progress.step(f"Following AC through {path.name}"):
        entered = entries.find(program, lists)
        explorer = Explorer(program, lists)
        for function in entered.reasons:
            run = explorer.explore(function, Ac.SET)
            explorer.expect_exit(run, Ac.SET, Rule.RETURN, "an entry point returns")
        located = list(_check_thunks(program, explorer, entered))
    for problem in explorer.problems.values():
        steps = paths.describe(program.image, problem, entered.reasons)
        finding = _finding(program, problem.rule, problem.message, problem.address, steps)
        located.append((problem.address, finding))
    missed = "no known path reaches this, and the function has an indirect jump"
    doubts = dict(entered.doubts) | dict.fromkeys(program.unreached.values(), missed)
    for call in program.calls_that_change_return_address():
        doubts[call.last] = "the callee overwrites this function's return address"
    located += [(at, _finding(program, Rule.UNDECIDED, doubt, at)) for at, doubt in doubts.items()]
    located.sort(key=lambda pair: (pair[1].rule is Rule.UNDECIDED, pair[0]))
    records = program.code.tables.records
    counts = Counts(
        functions=len(program.opted_in),
        entry_points=len(entered.reasons),
        uncalled=len(program.opted_in.keys() - explorer.reached),
        legacy_functions=_legacy_functions(program),
        instructions=program.instructions,
        clac=len(records[Record.CLAC]),
        stac=len(records[Record.STAC]),
        manual_regions=sum(
            program.image.function_at(address) in program.opted_in for address in program.code.opens
        ),
        text_bytes=sum(section.end - section.start for section in program.image.code),
    )
    return Verdict(path, tuple(finding for _, finding in located), counts)


def _not_enforced(program: Program) -> str | None:
    if not program.opted_in and not program.nameless:
        return "it has no opted-in code: it was not built with --mode enforce for the legacy world"
    if not program.opted_in:
        return "none of its opted-in code has a symbol: verify the file before it is stripped"
    clacs = program.code.tables.records[Record.CLAC]
    if clacs and all(program.image.read(address, len(STAC)) == STAC for address in clacs):
        return "it is an all-stac build, which never clears AC: verify the enforce build"
    return None


def _check_thunks(
    program: Program, explorer: Explorer, entered: entries.Entries
) -> Iterator[tuple[int, Finding]]:
    """Any opted-in file may skip a marked thunk, so every file must honour the mark."""
    loaded = program.image
    # A dispatcher's first operand looks like a mark, which is harmless while nothing points to it.
    never_tested = {
        function.start
        for function, kinds in program.opted_in.items()
        if Record.DISPATCHER in kinds and function not in entered.reasons
    }
    promises = {pair for pair in marks.marked_thunks(loaded) if pair[0] not in never_tested}
    astray = [stub.start for stub in program.stubs if stub in entered.reasons]
    for call in program.calls:
        if call.callee and call.callee in program.stubs:
            if call.exit is Exit.CALL and call.after_call:
                beyond = call.last + next(program.code.decoder.run(call.last))[1].length
                promises |= {(call.last, beyond + gap) for gap in program.stubs[call.callee]}
            else:
                astray.append(call.last)
    for address in astray:
        doubt = "this stub calls what follows its caller, and here the caller is unknown"
        yield address, _finding(program, Rule.UNDECIDED, doubt, address)
    for thunk, start in sorted(promises):
        body = loaded.symbols.get(start)
        needs_endbr = loaded.read(thunk, len(marks.ENDBR)) == marks.ENDBR
        if body is None or body not in program.opted_in:
            message = "this has a thunk's mark, but no opted-in body follows it"
            yield thunk, _finding(program, Rule.BODY, message, thunk)
        elif needs_endbr and loaded.read(start, len(marks.ENDBR)) != marks.ENDBR:
            message = "this thunk starts with endbr64, and its body does not"
            yield thunk, _finding(program, Rule.BODY, message, thunk)
        else:
            run = explorer.explore(body, Ac.CLEAR)
            explorer.expect_exit(run, Ac.CLEAR, Rule.BODY, "a thunk's body returns")


def _finding(
    program: Program, rule: Rule, message: str, address: int, path: tuple[Step, ...] = ()
) -> Finding:
    function = program.function_at(address)
    place = program.image.place(address)
    section = program.image.section_at(address)
    instruction = program.code.decoder.text(address) if section and section.executable else None
    return Finding(rule, message, function.name if function else None, place, instruction, path)


def _legacy_functions(program: Program) -> int:
    return sum(
        program.function_at(function.start) not in program.opted_in
        and not function.name.startswith(("__pfx_", "__cfi_"))
        for function in program.image.functions
    )
