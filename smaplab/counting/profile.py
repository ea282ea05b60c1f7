"""Which of the pass's flips ran, where they are in the source, and why the pass put them there."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from smaplab.build import records
from smaplab.build.kbuild import DEBUG_ROOT
from smaplab.build.module_file import ModuleFile
from smaplab.build.records import Record
from smaplab.counting import counter, harness
from smaplab.host import cache, elf, process, toolchain
from smaplab.measure.result import FlipSite, Profile
from smaplab.verify import image, tables
from smaplab.vm.model import Guest

_LIST_SECTIONS = 'grep -sH . /sys/module/*/sections/.*text*; exec "$@"'
_SECTION = re.compile(r"^/sys/module/([^/]+)/sections/(.+):0x([0-9a-f]+)$", re.MULTILINE)

_Sections = dict[str, int]  # where a module's were loaded
_Steps = dict[tuple[int, int], float]  # by the addresses of a flip and of the next


class _Binary:
    """An enforce build, whose addresses are those of `smaplab verify`."""

    def __init__(self, path: Path, loaded_at: _Sections | None = None) -> None:
        self._path = path
        self._image = image.load(path)
        self._reasons = records.read_reasons(self._image.reasons)
        found = tables.read(self._image).records
        self._clacs = set(found[Record.CLAC])
        self._dispatchers = set(map(self._image.function_at, found[Record.DISPATCHER]))
        self._shifts = [
            (section, 0 if loaded_at is None else loaded_at[section.name] - section.start)
            for section in self._image.code
            if loaded_at is None or section.name in loaded_at
        ]

    def _own(self, running_at: int) -> int:
        for section, shift in self._shifts:
            if section.start <= running_at - shift < section.end:
                return running_at - shift
        return 0

    def is_flip(self, running_at: int) -> bool:
        return self._own(running_at) in self._reasons

    def is_clac(self, running_at: int) -> bool:
        return self._own(running_at) in self._clacs

    def is_dispatcher(self, running_at: int) -> bool:
        return self._image.function_at(self._own(running_at)) in self._dispatchers

    def sites(self, runs: Mapping[int, float], idle: Mapping[int, float]) -> Iterable[FlipSite]:
        flips = [address for address in runs if self.is_flip(address)]
        addresses = list(map(self._own, flips))
        for running_at, address, place in zip(
            flips, addresses, self._places(addresses), strict=True
        ):
            function = self._image.function_at(address)
            yield FlipSite(
                flip="clac" if address in self._clacs else "stac",
                function=function.name.removesuffix(".body") if function else "",
                file=place[0],
                line=place[1],
                reason=self._reasons[address],
                runs=runs[running_at],
                changed_nothing=idle[running_at],
            )

    def _places(self, addresses: Sequence[int]) -> list[tuple[str, int]]:
        if self._image.kind is image.Kind.KERNEL:
            return _lines(self._path, addresses)
        spread = [
            elf.spread_address(section.number, address - section.start)
            for address in addresses
            if (section := self._image.section_at(address))
        ]
        with cache.scratch() as scratch:
            elf.spread_sections(self._path, scratch / self._path.name)
            return _lines(scratch / self._path.name, spread)


def _lines(binary: Path, addresses: Sequence[int]) -> list[tuple[str, int]]:
    """The file and line of each in its function, outside whatever was inlined there."""
    argv = [toolchain.SYMBOLIZER, "--no-debuginfod", "--output-style=JSON", f"--obj={binary}"]
    questions = "".join(f"{address:#x}\n" for address in addresses)
    answers = process.run(argv, timeout=600, stdin=questions).splitlines() if addresses else []
    frames = [(json.loads(answer).get("Symbol") or [{}])[-1] for answer in answers]
    return [(_source_name(frame.get("FileName", "")), frame.get("Line", 0)) for frame in frames]


def _source_name(path: str) -> str:
    return path and os.path.normpath(path).removeprefix(f"{DEBUG_ROOT}/")


def _steps(output: str, counts: Sequence[counter.Counts], cases: Sequence[str]) -> _Steps:
    """How often each flip followed another, for one operation of each case."""
    by_case = defaultdict(list)
    for window, counted in harness.undisturbed(output, counts):
        if window.case in cases:
            by_case[window.case].append((window.operations, counted.steps))
    steps: _Steps = defaultdict(float)
    for windows in by_case.values():
        operations = sum(operations for operations, _ in windows)
        for _, triples in windows:
            for previous, address, times in triples:
                steps[previous, address] += times / operations
    return steps


def _summarise(variant: str, binaries: Sequence[_Binary], steps: _Steps) -> Profile:
    def is_clac(address: int) -> bool:  # the legacy kernel's own flips are all stacs
        return any(binary.is_clac(address) for binary in binaries)

    runs: dict[int, float] = defaultdict(float)
    idle: dict[int, float] = defaultdict(float)
    for (previous, address), times in steps.items():
        runs[address] += times
        idle[address] += times * (is_clac(previous) == is_clac(address))
    tests = misses = 0.0
    for binary in binaries:
        inside = list(filter(binary.is_dispatcher, runs))
        # Under call padding a second test follows the first, which alone runs on every call.
        tests += max((runs[at] for at in inside if not binary.is_flip(at)), default=0)
        misses += sum(runs[at] for at in inside if binary.is_clac(at))
    sites = [site for binary in binaries for site in binary.sites(runs, idle)]
    return Profile(
        variant=variant,
        flips=sum(site.runs for site in sites),
        changed_nothing=sum(site.changed_nothing for site in sites),
        dispatched=tests,
        dispatched_without_flip=tests - misses,
        sites=sorted(sites, key=lambda site: (-site.runs, site.function, site.line)),
    )


def of_kernel(guest: Guest, variant: str, cases: Sequence[str], enforce_form: Path) -> Profile:
    output, counts = counter.count(guest, profile=True)
    return _summarise(variant, [_Binary(enforce_form)], _steps(output, counts, cases))


def of_modules(
    guest: Guest, variant: str, cases: Sequence[str], modules: Sequence[ModuleFile]
) -> Profile:
    launcher = ("/smaplab/bin/sh", "-c", _LIST_SECTIONS, "-", *(guest.launcher or guest.command))
    output, counts = counter.count(replace(guest, launcher=launcher), profile=True)
    loaded: defaultdict[str, _Sections] = defaultdict(dict)
    for module, section, address in _SECTION.findall(output):
        if not section.startswith(".init"):  # freed, and perhaps another module's by now
            loaded[module][section] = int(address, 16)
    binaries = [_Binary(module.path, loaded[module.name]) for module in modules]
    return _summarise(variant, binaries, _steps(output, counts, cases))
