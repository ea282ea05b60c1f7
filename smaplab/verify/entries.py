"""Derives which opted-in functions legacy code can reach, whatever the pass believed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from smaplab.build.records import Record
from smaplab.verify import tables
from smaplab.verify.callees import Lists, Role, is_compared_only
from smaplab.verify.image import Image, Kind, Pointer, Section, Symbol
from smaplab.verify.program import Program, Reference

_INT3 = b"\xcc"
_HELPERS = (Role.HELPER, Role.KEEPING_HELPER)
# An export names a helper for other binaries, each of which answers for its own pointers.
_NOT_CALLED = ("__ksymtab", "___ksymtab", ".export_symbol")


@dataclass
class Entries:
    reasons: dict[Symbol, str] = field(default_factory=dict)
    doubts: list[tuple[int, str]] = field(default_factory=list)


def find(program: Program, lists: Lists) -> Entries:
    image = program.image
    entries = Entries()
    for reference in chain(program.references, _from_data(program)):
        _note(program, entries, reference)
        _note_helper(program, entries, reference, lists)
    for reference in _from_legacy_code(program):
        _note(program, entries, reference)
    for function, label in program.labels_taken.items():
        if block := program.guessed_tail_calls.get(function):
            doubt = f"this jump may lead to {image.place(label)}, whose address is taken"
            entries.doubts.append((block.last, doubt))
    for address in _stray_flips(program):
        entries.doubts.append((address, "the pass put a flip here, but no known path reaches it"))
    for function, kinds in program.opted_in.items():
        if Record.ENTRY_POINT in kinds:
            entries.reasons.setdefault(function, "an entry point")
        elif image.kind is Kind.OBJECT and function.is_global:
            doubt = "other files may call this, and it is no entry point: verify the linked file"
            entries.doubts.append((function.start, doubt))
    return entries


def _note(program: Program, entries: Entries, reference: Reference) -> None:
    image = program.image
    source, target, is_transfer = reference
    function = program.function_at(target)
    if function is None:
        if any(target in gap for gap in program.nameless):
            doubt = "this opted-in code has no symbol: verify the file before it is stripped"
            entries.doubts.append((target, doubt))
    elif function not in program.opted_in:
        return
    elif target == function.start:
        how = "called by legacy code at" if is_transfer else "its address is taken at"
        if function not in entries.reasons:
            entries.reasons[function] = f"{how} {image.place(source)}"
    elif is_transfer:
        doubt = f"the code at {image.place(source)} jumps into the middle of this function"
        entries.doubts.append((target, doubt))
    elif _may_mean_label(program, source, function) and not is_compared_only(function):
        doubt = f"any code may jump here, as the address is taken at {image.place(source)}"
        entries.doubts.append((target, doubt))


def _may_mean_label(program: Program, source: int, function: Symbol) -> bool:
    """A kernel's code has masks, and sums such as _text + 4095, that fall inside a function."""
    image = program.image
    section = image.section_at(source)
    if image.linked_constants is None or not (section and section.executable):
        return True
    _, instruction = next(program.code.decoder.run(source))
    if instruction.is_relative or not instruction.constant:  # or it branches there
        return True
    bases = map(image.linked_constants.get, range(source, source + instruction.length))
    return any(
        base == 0 or (base is not None and function.start <= base < function.end) for base in bases
    )


def _note_helper(program: Program, entries: Entries, reference: Reference, lists: Lists) -> None:
    """Nothing tells a call through such a pointer from one to legacy code, which has AC set."""
    image = program.image
    callee, section = image.symbols.get(reference.target), image.section_at(reference.source)
    if callee is None or reference.is_transfer or callee in program.opted_in:
        return
    if lists.role(callee) in _HELPERS and not (section and section.name.startswith(_NOT_CALLED)):
        doubt = f"this points to the library helper {callee.name}, which may then run with AC set"
        entries.doubts.append((reference.source, doubt))


def _stray_flips(program: Program) -> Iterator[int]:
    """Outside any opted-in function, they show code that was split off under an unknown name."""
    records = program.code.tables.records
    for address in chain(records[Record.CLAC], records[Record.STAC]):
        if program.function_at(address) in program.opted_in or address in program.borrowed:
            continue
        if not any(address in gap for gap in program.nameless):
            yield address


def _from_legacy_code(program: Program) -> Iterator[Reference]:
    image = program.image
    labels = sorted(image.symbols)
    sites = {
        patch.start: patch.site
        for variants in program.code.tables.alternatives.values()
        for patch in variants
        if patch.end > patch.start
    }
    for section in image.code:
        # Decoding starts afresh at each symbol, in case data or padding has thrown it off.
        inside = [at for at in chain(labels, sites) if section.start < at < section.end]
        for start, end in pairwise(sorted({section.start, *inside, section.end})):
            if program.function_at(sites.get(start, start)) in program.opted_in:
                continue
            if any(start in gap for gap in program.nameless):
                continue  # such as a weak function that the linker has replaced
            unpadded = len(image.read(start, end - start).rstrip(_INT3))  # megabytes, in a kernel
            for address, instruction in program.code.sweep(start, start + unpadded):
                if address in program.borrowed:
                    continue
                if instruction.target and not _is_stub_return(program, section, instruction.target):
                    yield Reference(address, instruction.target, is_transfer=True)
                elif instruction.takes_address(address):
                    yield Reference(address, instruction.constant, is_transfer=False)


def _is_stub_return(program: Program, section: Section, target: int) -> bool:
    """static_cpu_has() keeps a test out of line, which only its own function jumps to."""
    return section.name == ".altinstr_aux" and target not in program.image.symbols


def _from_data(program: Program) -> Iterator[Reference]:
    image = program.image
    ignored = [*tables.about_code(image), *program.nameless]
    pointers = _scan(program) if image.kind is Kind.KERNEL else image.relocations
    for location, target in pointers:
        if location not in program.table_slots and not any(location in part for part in ignored):
            yield Reference(location, target, is_transfer=False)


def _scan(program: Program) -> Iterator[Pointer]:
    """Whatever looks like a pointer counts as one, unless relocations show that it is a number."""
    image = program.image
    starts = np.array([function.start for function in program.opted_in], dtype=np.uint64)
    low, high = image.code[0].start, image.code[-1].end
    ignored = set(tables.about_code(image))
    for section in image.sections:
        if range(section.start, section.end) in ignored:
            continue
        for shift in range(8):
            words = _words(section, shift, "<u8")
            for index in np.flatnonzero((words >= low) & (words < high)).tolist():
                location = section.start + shift + 8 * index
                if not _is_only_instruction_bytes(image, section, location):
                    yield Pointer(location, int(words[index]))
        # Per-CPU data is linked at 0, where half of any pointer looks like an offset to code.
        if not section.executable and section.start:
            for pointer in _relative_pointers(section, starts):
                if image.linked_words is None or pointer.location in image.linked_words:
                    yield pointer


def _is_only_instruction_bytes(image: Image, section: Section, location: int) -> bool:
    """The bytes around a `cmp $0x7fffffff, %rdi` read as an address in a kernel's text."""
    linked = image.linked_constants
    return section.executable and linked is not None and location not in linked


def _relative_pointers(
    section: Section, starts: "np.typing.NDArray[np.uint64]"
) -> Iterator[Pointer]:
    """Exports, initcalls and PCI fix-ups are offsets from their own address."""
    shift = -section.start % 4
    offsets = _words(section, shift, "<i4").astype(np.int64).view(np.uint64)
    locations = np.arange(len(offsets), dtype=np.uint64) * 4 + np.uint64(section.start + shift)
    targets = locations + offsets
    for index in np.flatnonzero(np.isin(targets, starts)).tolist():
        yield Pointer(int(locations[index]), int(targets[index]))


def _words(section: Section, shift: int, form: str) -> "np.typing.NDArray[np.integer]":
    data = memoryview(section.data)[shift:]
    return np.frombuffer(data, dtype=form, count=len(data) // np.dtype(form).itemsize)
