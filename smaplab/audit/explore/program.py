"""A program of the explorer's, as typed values. explorer/program/program.h explains its parts."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from msgspec import Meta, field
from msgspec.structs import replace

from smaplab.audit.explore import abi
from smaplab.results import Value

_WORD = 8
_MOVED_STEPS = 8
_SETTING_UP = ("mount", "mount_served", "map_device", "answer", "lie")
Word = Annotated[int, Meta(ge=0)]
Byte = Annotated[int, Meta(ge=0, le=255)]
Short = Annotated[int, Meta(ge=0, le=65535)]
Buffer = Annotated[int, Meta(ge=0, lt=abi.CALL_BUFFERS)]


def _name_in(enumeration: type[IntEnum]) -> object:
    return Literal[tuple(each.name.lower() for each in enumeration)]


if TYPE_CHECKING:
    Syscall: TypeAlias = str
    Fill: TypeAlias = str
    NodeKind: TypeAlias = str
    Failure: TypeAlias = str
else:
    Failure = _name_in(abi.Failure)
    Syscall, Fill, NodeKind = map(_name_in, (abi.Syscall, abi.Fill, abi.NodeKind))


class Node(Value, frozen=True, omit_defaults=True):
    into: Byte  # a buffer, or ARGUMENTS
    offset: Annotated[int, Meta(ge=0, lt=abi.BUFFER_BYTES)]
    size: Annotated[int, Meta(ge=1, le=_WORD)]
    kind: NodeKind = "number"
    value: Word = 0
    call: Annotated[int, Meta(ge=0, lt=abi.PROGRAM_CALLS)] = 0
    buffer: Buffer = 0

    @property
    def is_handle(self) -> bool:
        return self.kind in ("result", "output", "address")

    def __post_init__(self) -> None:
        if self.kind == "output" and self.value >= abi.KEPT_BYTES:
            raise ValueError("an output lies too far into its buffer")
        if self.into == abi.ARGUMENTS and self.offset + self.size > _WORD * abi.CALL_ARGUMENTS:
            raise ValueError("a node lies past the arguments")
        if abi.CALL_BUFFERS <= self.into < abi.ARGUMENTS:
            raise ValueError("a node lies in no buffer")


class Call(Value, frozen=True, omit_defaults=True):
    syscall: Syscall = field(name="operation")
    arguments: tuple[Word, Word, Word, Word]
    fills: Annotated[tuple[Fill, ...], Meta(max_length=abi.CALL_BUFFERS)] = ()
    nodes: Annotated[tuple[Node, ...], Meta(max_length=abi.CALL_NODES)] = field(
        name="patches", default=()
    )
    text: bytes = b""  # the blob of buffer 0
    more_blobs: Annotated[tuple[bytes, ...], Meta(max_length=abi.CALL_BUFFERS - 1)] = ()
    caller: Annotated[int, Meta(ge=0, lt=abi.CALLERS)] = 0
    failure: Failure = "none"
    failed_buffer: Buffer = 0
    failed_at: Short = 0
    switch_at: Short = 0

    @property
    def fails_or_races(self) -> bool:
        return bool(self.caller) or self.failure != "none"

    def blob(self, buffer: int) -> bytes:
        return (self.text, *self.more_blobs, *[b""] * abi.CALL_BUFFERS)[buffer]

    @property
    def joined_blobs(self) -> bytes:
        blobs = (self.text, *filter(None, self.more_blobs))
        return b"".join(blob + b"\0" for blob in blobs) if any(blobs) else b""

    def __post_init__(self) -> None:
        if len(self.joined_blobs) > abi.CALL_BLOB_BYTES:
            raise ValueError("its text is too long")


Program = Annotated[tuple[Call, ...], Meta(min_length=1, max_length=abi.PROGRAM_CALLS)]


def _in_words(data: bytes) -> bytes:
    return data + bytes(-len(data) % _WORD)


def _packed(call: Call) -> bytes:
    header = abi.CallHeader(
        syscall=abi.Syscall[call.syscall.upper()],
        buffer_count=len(call.fills),
        node_count=len(call.nodes),
        caller=call.caller,
        failure=abi.Failure[call.failure.upper()],
        failed_buffer=call.failed_buffer,
        failed_at=call.failed_at,
        switch_at=call.switch_at,
        fills=tuple(abi.Fill[fill.upper()] for fill in call.fills),
        lengths=tuple(map(len, (call.text, *call.more_blobs))),
        blob_bytes=len(call.joined_blobs),
        arguments=call.arguments,
    )
    nodes = (
        abi.Node(
            (n.into, n.size, n.offset), abi.NodeKind[n.kind.upper()], n.call, n.buffer, n.value
        )
        for n in call.nodes
    )
    return b"".join([bytes(header), *map(bytes, nodes), _in_words(call.joined_blobs)])


def pack(program: Program) -> bytes:
    return b"".join(map(_packed, program))


def _node(raw: abi.Node) -> Node:
    at, kind = raw.field, abi.NodeKind(raw.kind).name.lower()
    return Node(at.buffer, at.offset, at.size, kind, raw.value, raw.call, raw.buffer)


def _unpacked(memory: memoryview, count: int) -> Iterator[Call]:
    for _ in range(count):
        header = abi.CallHeader.from_buffer_copy(memory)
        nodes = (abi.Node * header.node_count).from_buffer_copy(memory, ctypes.sizeof(header))
        start = at = ctypes.sizeof(header) + ctypes.sizeof(nodes)
        blobs = []
        for index, length in enumerate(header.lengths):
            blobs.append(bytes(memory[at : at + length]))
            at += length + (length > 0 or index == 0)
        while len(blobs) > 1 and not blobs[-1]:
            blobs.pop()
        yield Call(
            syscall=abi.Syscall(header.syscall).name.lower(),
            arguments=tuple(header.arguments),
            fills=tuple(abi.Fill(n).name.lower() for n in header.fills[: header.buffer_count]),
            nodes=tuple(map(_node, nodes)),
            text=blobs[0],
            more_blobs=tuple(blobs[1:]),
            caller=header.caller,
            failure=abi.Failure(header.failure).name.lower(),
            failed_buffer=header.failed_buffer,
            failed_at=header.failed_at,
            switch_at=header.switch_at,
        )
        memory = memory[start + header.blob_bytes + -header.blob_bytes % _WORD :]


def unpack(memory: memoryview, count: int) -> Program:
    """Empty if a faulty driver has written over it."""
    try:
        return tuple(_unpacked(memory, min(count, abi.PROGRAM_CALLS)))
    except ValueError:
        return ()


def _renumbered(call: Call, new_index: Callable[[int], int]) -> Call:
    nodes = (replace(n, call=new_index(n.call)) if n.is_handle else n for n in call.nodes)
    return replace(call, nodes=tuple(nodes))


def looks_only_back(program: Program) -> bool:
    nodes = ((index, node) for index, call in enumerate(program) for node in call.nodes)
    return all(node.call < index for index, node in nodes if node.is_handle)


def is_raced(program: Program, index: int) -> bool:
    """Whether the next call is made during this one."""
    held, *later = program[index:]
    return bool(held.switch_at and not held.caller and later and later[0].caller)


def need_of(program: Program) -> str | None:
    """What has to go wrong, as a finding names it."""
    failures = {call.failure for call in program} - {"none"}
    if any(is_raced(program, index) for index in range(len(program))):
        return "second-caller"
    if "allocation" in failures:
        return "failed-allocation"
    return "failed-copy" if failures else None


def steers_hardware(program: Program) -> bool:
    return any(call.syscall in ("answer", "lie") for call in program)


def after_probe(program: Program, device: bytes, layout: int, answers: bytes) -> Program:
    """With the calls in front that get the driver to take its stand-in."""
    start = (
        Call("answer", (0, len(answers), 0, 0), ("zeros",), text=answers),
        Call("probe", (0, layout, 0, 0), text=device),
    )
    return (*start, *(_renumbered(call, lambda index: index + len(start)) for call in program))


def at_each_step(program: Program) -> Iterator[Program]:
    """An edit to the driver may have renumbered the step at which a call fails, or is held."""
    yield program
    for index, call in enumerate(program):
        is_counted = call.failure in ("allocation", "copy")
        name, step = ("failed_at", call.failed_at) if is_counted else ("switch_at", call.switch_at)
        for other in range(max(step - _MOVED_STEPS, 1), step + _MOVED_STEPS) if step else ():
            if other != step:
                yield (*program[:index], replace(call, **{name: other}), *program[index + 1 :])


def reloading(modules: Sequence[tuple[str, str, str]]) -> Program:
    """Unloads them, and loads them again. Each is a name, a path and parameters."""
    none = (0, 0, 0, 0)
    unloads = (Call("unload", none, text=name.encode()) for name, _, _ in reversed(modules))
    loads = (
        Call("load", none, ("zeros", "zeros"), text=path.encode(), more_blobs=(given.encode(),))
        for _, path, given in modules
    )
    return (*unloads, *loads)


def last_call_alone(program: Program) -> Program:
    """With only those before it whose results it takes, and those that are not ordinary."""
    if program[-1].syscall in ("load", "unload"):
        return program
    needed = {len(program) - 1}
    needed |= {i for i, c in enumerate(program) if c.switch_at or c.fails_or_races}
    needed |= {index for index, call in enumerate(program) if call.syscall in _SETTING_UP}
    for index in reversed(range(len(program))):
        if index in needed:
            needed |= {node.call for node in program[index].nodes if node.is_handle}
    kept = sorted(needed)
    return tuple(_renumbered(program[index], kept.index) for index in kept)
