"""Judges a small module without the verifier, so that a surviving mutant is not its own witness.

It shares nothing with smaplab.verify: binutils decodes, calls are walked with a real stack instead
of summaries, and registers are hardly followed. It knows only what these modules contain.
"""

import re
import struct
import subprocess
from collections import defaultdict

from elftools.elf.elffile import ELFFile
from support import ROOT

CLAC, STAC, OPENS, CLOSES, ENTRY, INTERNAL = range(1, 7)
_SMAP = 9 * 32 + 20
_RETURN_THUNK = None, "__x86_return_thunk"
_PREFIXES = re.compile(r"^((lock|rep[a-z]*|cs|ds|data16) +)+")
_OPERAND_IN_MEMORY = re.compile(r"\([^)]*\)")


def _listed(name):
    lines = (ROOT / "llvm-pass/lists" / name).read_text().splitlines()
    return {words[0]: words[1:] for line in lines if (words := line.partition("#")[0].split())}


_HELPERS, _INDIFFERENT = _listed("helpers.txt"), _listed("indifferent.txt")


class Module:
    """A place is a section's name and an offset, or None and the name of an import."""

    def __init__(self, path):
        with path.open("rb") as stream:
            self._read_elf(ELFFile(stream))
        self._disassemble(path)
        self._find_accesses()
        self.records = defaultdict(set)
        for at, (kind,) in self._table(".comment.smaplab", "<8xQ"):
            self.records[kind].add(self._pointers[".comment.smaplab", at])
        self._entries = {self._function_of(place) for place in self.records[ENTRY]}
        self._opted_in = self._entries | {self._function_of(p) for p in self.records[INTERNAL]}
        self._read_kernel_tables()

    def _read_elf(self, elf):
        sections = list(elf.iter_sections())
        self.file_offsets = {section.name: section["sh_offset"] for section in sections}
        self._data = {section.name: section.data() for section in sections}
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        self._functions = {
            (sections[symbol["st_shndx"]].name, symbol["st_value"]): symbol["st_size"]
            for symbol in symbols
            if symbol["st_info"]["type"] == "STT_FUNC"
        }
        self._pointers = {}
        for table in sections:
            if table["sh_type"] != "SHT_RELA" or table.name.startswith(
                (".rela.debug", ".rela.orc")
            ):
                continue
            for relocation in table.iter_relocations():
                symbol = symbols[relocation["r_info_sym"]]
                target = None, symbol.name
                if symbol["st_shndx"] != "SHN_UNDEF":
                    offset = symbol["st_value"] + relocation["r_addend"]
                    target = sections[symbol["st_shndx"]].name, offset
                self._pointers[sections[table["sh_info"]].name, relocation["r_offset"]] = target

    def _disassemble(self, path):
        listing = subprocess.check_output(["objdump", "-dz", "--insn-width=16", path], text=True)
        self._code = {}
        for line in listing.splitlines():
            if match := re.match(r"Disassembly of section (.*):", line):
                section = match[1]
            elif match := re.match(r" *([0-9a-f]+):\t([0-9a-f ]+)\t([^#<]*)", line):
                at, length = int(match[1], 16), len(match[2].split())
                mnemonic, _, operands = _PREFIXES.sub("", match[3]).partition(" ")
                self._code[section, at] = mnemonic, operands.strip(), (section, at + length)

    def _find_accesses(self):
        """A copy of %rsp is exempt in the run of stores that follows it."""
        jumps = (place for place, (name, *_) in self._code.items() if name.startswith("j"))
        joins = {self._target(place) for place in jumps}
        self._accesses, copy = set(), None
        for place, (mnemonic, operands, _) in self._code.items():
            copy = None if place in joins else copy
            in_memory = set(_OPERAND_IN_MEMORY.findall(operands)) - {"(%rsp)", "(%rip)", copy}
            if in_memory and not mnemonic.startswith(("lea", "nop", "prefetch")):
                self._accesses.add(place)
            if mnemonic == "mov" and operands.startswith("%rsp,%"):
                copy = f"({operands.removeprefix('%rsp,')})"
            elif not (mnemonic.startswith("mov") and operands.endswith(")")):
                copy = None

    def _table(self, name, layout):
        entries = struct.iter_unpack(layout, self._data.get(name, b""))
        return [(index * struct.calcsize(layout), fields) for index, fields in enumerate(entries)]

    def _read_kernel_tables(self):
        self._also = defaultdict(list)  # where else control can go from a place
        self._stacs = set()
        for name, layout in (("__ex_table", "12x"), ("__jump_table", "16x")):
            for at, _ in self._table(name, layout):
                self._also[self._pointers[name, at]].append(self._pointers[name, at + 4])
        for at, (flags,) in self._table("__bug_table", "<10xH"):
            section, offset = self._pointers["__bug_table", at]
            self._also[section, offset] += [(section, offset + 2)] if flags & 1 else []
        for at, (feature, size) in self._table(".altinstructions", "<8xH3xB"):
            site, new = (self._pointers[".altinstructions", at + n] for n in (0, 4))
            mnemonic = self._code[new][0] if size else "nop"
            if (feature, mnemonic) == (_SMAP, "stac"):
                self._stacs.add(site)
            else:
                assert mnemonic in ("nop", "popcnt", "lfence", "prefetchw"), mnemonic

    def _function_of(self, place):
        return max(start for start in self._functions if start[0] == place[0] and start <= place)

    def _target(self, place):
        _, operands, (section, end) = self._code[place]
        if "*" in operands:
            return None, "a pointer"
        target = self._pointers.get((section, end - 4)) if end - place[1] > 4 else None
        if target is None:
            return section, int(operands, 16)
        return target if target[0] is None else (target[0], target[1] + 4)

    def _jump_table(self, place):
        section, offset = self._pointers[place[0], self._code[place][2][1] - 4]
        start = self._function_of(place)
        end = start[0], start[1] + self._functions[start]
        while (target := self._pointers.get((section, offset))) and target[0] == start[0]:
            if not start < target < end:
                return
            yield target
            offset += 8

    def states(self, blanked=None):
        """The values that AC can have at each place, or None if the guarantee is broken."""
        pending = [(entry, True, False, ()) for entry in self._entries]
        seen = set(pending)
        while pending:
            for state in self._step(*pending.pop(), blanked):
                if state is None:
                    return None
                if state not in seen:
                    seen.add(state)
                    pending.append(state)
        values = defaultdict(set)
        for place, is_set, _, _ in seen:
            values[place].add(is_set)
        return values

    def _step(self, place, is_set, manual, stack, blanked):
        mnemonic, operands, following = self._code[place]
        manual = place in self.records[OPENS] or (manual and place not in self.records[CLOSES])
        if place in self._accesses and is_set and not manual:
            yield None
        yield from ((other, is_set, manual, stack) for other in self._also.get(place, ()))
        if place in self._stacs or (mnemonic in ("clac", "stac") and place != blanked):
            yield following, mnemonic != "clac", manual, stack
        elif mnemonic == "jmp" and "(," in operands:
            yield from ((case, is_set, manual, stack) for case in self._jump_table(place))
        elif mnemonic == "ret" or (mnemonic == "jmp" and self._target(place) == _RETURN_THUNK):
            yield from self._return(is_set, stack)
        elif mnemonic == "call":
            if stack.count((following, manual)) < 2:  # deeper recursion repeats itself
                frames = (*stack, (following, manual))
                yield from self._call(self._target(place), is_set, manual, frames)
        elif mnemonic.startswith("j"):
            target = self._target(place)
            if target[0] is None or target in self._functions:
                yield from self._call(target, is_set, manual, stack)
            else:
                yield target, is_set, manual, stack
            if mnemonic != "jmp":
                yield following, is_set, manual, stack
        elif mnemonic != "ud2":
            yield following, is_set, manual, stack

    def _return(self, is_set, stack):
        if stack:
            yield stack[-1][0], is_set, stack[-1][1], stack[:-1]
        elif not is_set:
            yield None

    def _call(self, target, is_set, manual, stack):
        name = target[1]
        if target in self._opted_in:
            yield target, is_set, False, stack
        elif name in _HELPERS:
            if is_set and not manual:
                yield None
            for after in {is_set} if _HELPERS[name] else {is_set, True}:
                yield from self._return(after, stack)
        elif name not in _INDIFFERENT and not is_set:
            yield None
        elif name not in ("__stack_chk_fail", "panic"):
            yield from self._return(is_set, stack)
