"""A function's control-flow graph, with every form that the kernel can patch its code into."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from iced_x86 import Mnemonic

from smaplab.build.records import Record
from smaplab.verify import callees
from smaplab.verify.decode import Decoder, Flow, Instruction
from smaplab.verify.image import MASK, Image, Symbol
from smaplab.verify.tables import Patch, Tables

# A jump into a block repeats its tail instead of splitting it. This bounds what is repeated.
_BLOCK_SPAN_BITS = 8
_MAX_DEPTH = 32  # of calls, in looking for a way back
_OUT_OF_LINE = (".altinstr_aux", ".fixup")
_READ_ONLY = (".rodata", ".data.rel.ro", ".init.rodata")
_FLIPS = (Flow.CLAC, Flow.STAC, Flow.POPF)
_STRAIGHT = (Flow.NEXT, Flow.PADDING)
_NO_EFFECT = (Flow.PADDING, Flow.CLAC, Flow.STAC)


class Edge(Enum):
    """How one block leads to another. The value describes it in a path."""

    NEXT = ""
    BRANCH = "jumps to"
    TABLE = "jump table leads to"
    ALTERNATIVE = "alternative puts in"
    JUMP_LABEL = "jump label leads to"
    FAULT = "faults, and resumes at"
    LANDING = "lets any code jump, with AC unknown, to"


class Exit(Enum):
    CALL = auto()  # to `callee`, or through a pointer if that is None
    TAIL_CALL = auto()
    RETURN = auto()
    INDIRECT_JUMP = auto()  # until values.py has told a jump table from a tail call
    TO_BODY = auto()  # a tail call past a thunk whose bytes have been tested
    UNDECIDED = auto()


@dataclass(eq=False, slots=True)
class Block:
    """Instructions that run with one state of AC. Only the last can change it, or leave."""

    start: int
    last: int
    instructions: list[tuple[int, Instruction]] = field(default_factory=list)
    edges: list[tuple[Edge, "Block"]] = field(default_factory=list)
    opens_region: bool = False
    closes_region: bool = False
    flip: Flow | None = None
    exit: Exit | None = None
    callee: Symbol | None = None
    after_call: "Block | None" = None
    jump_register: int = 0
    body_follows: int = 0  # a stub's call: this far beyond the stub's own return address
    depth: int | None = None  # of a call: how far below its return address the caller's %rsp is
    access: int | None = None  # the first that is not exempt
    doubt: str = ""

    def give_up(self, doubt: str) -> None:
        self.exit, self.doubt = Exit.UNDECIDED, doubt


class Code:
    """What the graphs of one file are built from."""

    def __init__(self, image: Image, tables: Tables) -> None:
        self.image = image
        self.tables = tables
        self.decoder = Decoder(image)
        self.opens = set(tables.records[Record.REGION_OPEN])
        self.closes = set(tables.records[Record.REGION_CLOSE])
        for opens, closes in self._accessors():
            self.opens.add(opens)
            self.closes.add(closes)
        self.leaders = {*tables.alternatives, *tables.fixups, *tables.jump_labels}
        self.leaders |= self.opens | self.closes
        self._returns: dict[Symbol, bool] = {}
        self._depth = 0

    def _accessors(self) -> Iterator[tuple[int, int]]:
        """The kernel's stac, one instruction, and its clac: user_insn(), which has no record."""
        for site, patch in self.tables.for_smap.items():
            access = next(self.decoder.run(patch.resume), None)
            if access and access[1].flow is Flow.NEXT and self._is_only(patch, Flow.STAC):
                closing = self.tables.for_smap.get(patch.resume + access[1].length)
                if closing and self._is_only(closing, Flow.CLAC):
                    yield site, closing.site

    def _is_only(self, patch: Patch, flow: Flow) -> bool:
        return [instruction.flow for _, instruction in self.sweep(patch.start, patch.end)] == [flow]

    def sweep(self, start: int, end: int) -> Iterator[tuple[int, Instruction]]:
        """Every instruction in a range, whether control reaches it or not."""
        for entry in self.decoder.run(start):
            if entry[0] >= end:
                return
            yield entry

    def may_return(self, symbol: Symbol) -> bool:
        if symbol not in self._returns:
            if self._depth == _MAX_DEPTH:
                return True
            self._returns[symbol] = True  # for a function that calls itself
            self._depth += 1
            self._returns[symbol] = self._finds_way_back(symbol)
            self._depth -= 1
        return self._returns[symbol]

    def _finds_way_back(self, symbol: Symbol) -> bool:
        if symbol.is_import:
            return not callees.declared_not_to_return(symbol)
        if not symbol.has_code or self.decoder.plainly_returns(symbol.start, symbol.end):
            return True
        return any(block.exit not in (None, Exit.CALL) for block in Graph(self, symbol).blocks)


class Graph:
    def __init__(self, code: Code, function: Symbol) -> None:
        self.code = code
        self.function = function
        self.blocks: list[Block] = []
        self.table_slots: set[int] = set()
        self.arguments_written: set[range] = set()  # bytes, from the first argument on the stack
        self.computed_targets: set[tuple[int, int]] = set()  # an indirect branch, and where to
        self.extents = [function, *code.image.parts_of(function)]
        self._by_place: dict[tuple[int, Patch | None], Block] = {}
        self._unread: list[tuple[Block, Patch | None]] = []
        self.entry = self._block_at(function.start, None)
        self._read_all()

    def extent_at(self, address: int) -> Symbol | None:
        """The function itself, or a part that was split off it."""
        return next((part for part in self.extents if part.start <= address < part.end), None)

    def _ends_at(self, address: int) -> bool:
        return any(address == part.end for part in self.extents) and not self.extent_at(address)

    def follow_table(self, block: Block, table: int) -> bool:
        """False if it is no jump table. One ends where it stops pointing into the function."""
        image, function = self.code.image, self.function
        section = image.section_at(table)
        if section is None or not section.name.startswith(_READ_ONLY):
            return False
        limit = min([section.end, *(other for other in self._indexed_arrays if other > table)])
        targets, end = set(), table
        for slot in range(table, limit - 7, 8):
            target = int.from_bytes(image.read(slot, 8), "little")
            if self.extent_at(target) and target != function.start:
                targets.add(target)
                end = slot + 8
            elif not self._ends_at(target):  # the end stands for a case that cannot happen
                break
        block.edges += [(Edge.TABLE, self._block_at(target, None)) for target in sorted(targets)]
        self.table_slots.update(range(table, end, 8))
        self._read_all()
        return bool(targets)

    @cached_property
    def _indexed_arrays(self) -> set[int]:
        return {
            memory.address.offset & MASK
            for part in self.extents
            for _, instruction in self.code.sweep(part.start, part.end)
            for memory in instruction.memory
            if memory.address.scaled and not memory.address.base
        }

    def _read_all(self) -> None:
        while self._unread:
            self._read(*self._unread.pop())

    def _block_at(self, address: int, patch: Patch | None) -> Block:
        if patch and address == patch.end:
            address, patch = patch.resume, None
        elif patch and not patch.start <= address < patch.end:
            patch = None
        block = self._by_place.get((address, patch))
        if block is None:
            block = self._by_place[address, patch] = Block(address, address)
            self.blocks.append(block)
            self._unread.append((block, patch))
        return block

    def _read(self, block: Block, patch: Patch | None) -> None:
        code, start = self.code, block.start
        # A replacement is listed in the tables by the address that it will run at.
        shift = patch.site - patch.start if patch else 0
        if not patch or (not shift and start != patch.site):
            block.opens_region, block.closes_region = start in code.opens, start in code.closes
            if variants := code.tables.alternatives.get(start):
                for variant in variants:
                    edge = Edge.NEXT if variant.start in (start, variant.end) else Edge.ALTERNATIVE
                    block.edges.append((edge, self._block_at(variant.start, variant)))
                return
        extent = self.extent_at(start)
        limit = extent.end if extent else 1 << 64
        if patch:
            limit = patch.end
        limit = min(limit, ((start >> _BLOCK_SPAN_BITS) + 1) << _BLOCK_SPAN_BITS)
        leaders, instructions = code.leaders, block.instructions
        fixup = code.tables.fixups.get(start + shift) or code.tables.fixups.get(start)
        label = code.tables.jump_labels.get(start)
        for entry in code.decoder.run(start):
            instructions.append(entry)
            address, instruction = entry
            following = address + instruction.length
            if instruction.flow not in _STRAIGHT:
                break
            if instruction.constant and self._is_landing(address, instruction):
                block.edges.append((Edge.LANDING, self._block_at(instruction.constant, None)))
                break
            if following >= limit or fixup or label:
                break
            if following in leaders or (shift and following + shift in leaders):
                break
        if not instructions:
            block.give_up("control reaches an address that holds no code")
            return
        block.last = address
        if fixup:
            self._jump(block, Edge.FAULT, fixup, None)
        if patch and following > patch.end:
            block.give_up("an instruction straddles the end of an alternative")
        elif label:
            self._jump(block, Edge.JUMP_LABEL, label, None)
            self._fall(block, following, patch)
        else:
            self._finish(block, instruction, following, patch)

    def _is_landing(self, address: int, instruction: Instruction) -> bool:
        """Whether this takes the address of a label, as __builtin_setjmp does."""
        label = instruction.constant
        if label == self.function.start or not self.extent_at(label):
            return False
        return instruction.takes_address(address) and not self._returns_to_itself(label - 2, label)

    def _finish(self, block: Block, last: Instruction, following: int, patch: Patch | None) -> None:
        flow = last.flow
        if flow in _FLIPS:
            block.flip = flow
        if flow in _STRAIGHT or flow in _FLIPS:
            self._fall(block, following, patch)
        elif flow is Flow.BRANCH:
            self._jump(block, Edge.BRANCH, last.target, patch)
            self._fall(block, following, patch)
        elif flow is Flow.JUMP:
            self._jump(block, Edge.BRANCH, last.target, patch)
        elif flow is Flow.CALL or flow is Flow.INDIRECT_CALL:
            self._call(block, last.target, following, patch)
        elif flow is Flow.RETURN:
            block.exit = Exit.RETURN
        elif flow is Flow.INDIRECT_JUMP:
            block.exit, block.jump_register = Exit.INDIRECT_JUMP, last.register
        elif flow is Flow.TRAP:
            if block.last in self.code.tables.warnings:
                self._fall(block, following, patch)
        elif flow is Flow.IRET and self._returns_to_itself(block.last, following):
            self._fall(block, following, patch)
        elif flow is Flow.INVALID:
            block.give_up("these bytes are no instruction")
        elif last.mnemonic != Mnemonic.JMP or not callees.leaves_the_kernel(self.function):
            block.give_up("this instruction passes control in a way that is not followed")

    def _returns_to_itself(self, iret: int, following: int) -> bool:
        """sync_core(): pushfq; mov %cs, %reg; push %reg; push $following; iretq."""
        for length in (9, 11):  # with one of the first eight registers, or another
            window = list(self.code.sweep(iret - length, following))
            mnemonics = [instruction.mnemonic for _, instruction in window]
            wanted = [Mnemonic.PUSHFQ, Mnemonic.MOV, Mnemonic.PUSH, Mnemonic.PUSH, Mnemonic.IRETQ]
            if mnemonics == wanted and (window[4][0], window[3][1].constant) == (iret, following):
                return True
        return False

    def _runs_out(self, address: int, patch: Patch | None) -> bool:
        return self._ends_at(patch.resume if patch and address == patch.end else address)

    def _fall(self, block: Block, address: int, patch: Patch | None) -> None:
        if self._runs_out(address, patch):
            block.give_up("control runs off the end of the function")
        else:
            block.edges.append((Edge.NEXT, self._block_at(address, patch)))

    def _call(self, block: Block, target: int, following: int, patch: Patch | None) -> None:
        block.exit, block.jump_register = Exit.CALL, block.instructions[-1][1].register
        if target:
            callee = self._symbol_at(target)
            if callee is None:
                block.give_up("the target of this call is not the start of a function")
                return
            block.jump_register = callees.thunk_register(callee)
            if not block.jump_register:
                block.callee = callee
                if not self.code.may_return(callee):
                    return
        if not self._nothing_follows(following, patch):
            block.after_call = self._block_at(following, patch)

    def _nothing_follows(self, address: int, patch: Patch | None) -> bool:
        """The compiler ends a function with a call only if it knows that the call stays away."""
        end = (self.extent_at(address - 1) or self.function).end
        if patch or not 0 <= end - address < 16:
            return False
        return all(
            instruction.flow in _NO_EFFECT and at not in self.code.leaders
            for at, instruction in self.code.sweep(address, end)
        )

    def _symbol_at(self, address: int) -> Symbol | None:
        """None for a label inside this function, as well as for no symbol at all."""
        symbol = self.code.image.symbols.get(address)
        return None if self.extent_at(address) and symbol is not self.function else symbol

    def _jump(self, block: Block, edge: Edge, target: int, patch: Patch | None) -> None:
        image = self.code.image
        own = self.extent_at(target)
        if own or (patch and patch.start <= target <= patch.end and target != self.function.end):
            block.edges.append((edge, self._block_at(target, patch)))
            return
        section = image.section_at(target)
        out_of_line = section and section.name in _OUT_OF_LINE
        symbol = None if out_of_line else image.symbols.get(target)
        if symbol and not (symbol.is_function or symbol.is_global or symbol.is_import):
            symbol = None  # a mere label
        if not symbol and not image.function_at(target) and target != self.function.end:
            block.edges.append((edge, self._block_at(target, None)))
            return
        # A block of its own, as the jump may be conditional.
        leaving = Block(block.last, block.last)
        self.blocks.append(leaving)
        block.edges.append((Edge.NEXT if edge is Edge.BRANCH else edge, leaving))
        if symbol is None:
            leaving.give_up("this jumps out of the function, and not to the start of another")
        elif callees.is_return_thunk(symbol):
            leaving.exit = Exit.RETURN
        elif register := callees.thunk_register(symbol):
            leaving.exit, leaving.jump_register = Exit.INDIRECT_JUMP, register
        else:
            leaving.exit, leaving.callee = Exit.TAIL_CALL, symbol
