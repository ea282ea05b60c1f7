"""A program as a C file, made from the definitions that the executor is compiled from."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache as memoize

from smaplab.audit.explore import abi
from smaplab.audit.explore.program import Call, Node, Program, is_raced
from smaplab.host import sources

_EXPLORER = sources.ROOT / "explorer"
_WORD = 8
_FILLS = {
    "pointers": "fill_with_pointers({name}, {size}, {spare});",
    "ones": f"fill({{name}}, {{size}}, {abi.ONES:#x});",
    "letters": "memset({name}, 'a', {size});",
}
_HEADERS = {
    "dirent.h": "opendir",
    "errno.h": "errno",
    "fcntl.h": "open|pipe2|fcntl|fallocate|splice|posix_fadvise|AT_FDCWD|file_handle",
    "fnmatch.h": "fnmatch",
    "linux/dm-ioctl.h": "dm_ioctl",
    "linux/fuse.h": "fuse_attr",
    "linux/genetlink.h": "genlmsghdr",
    "linux/if_tun.h": "TUNSETIFF",
    "linux/nbd.h": "nbd_request",
    "linux/vhost.h": "VHOST_SET_OWNER",
    "net/if.h": "if_nametoindex|if_nameindex|ifreq",
    "netinet/in.h": "sockaddr_in",
    "poll.h": "poll",
    "pthread.h": "pthread_t",
    "signal.h": "sigaction",
    "stdio.h": "snprintf|remove|rename|renameat2",
    "string.h": "memcpy|memset|strn?cpy|strrchr|strstr",
    "sys/eventfd.h": "eventfd",
    "sys/file.h": "flock",
    "sys/ioctl.h": "ioctl",
    "sys/mman.h": "mmap|memfd_create",
    "sys/mount.h": "mount",
    "sys/prctl.h": "prctl",
    "sys/socket.h": "socket|sockaddr|socklen_t|msghdr|setsockopt|send|listen|accept|shutdown",
    "sys/stat.h": "mknod|mkdir|fstat|fchmod|futimens",
    "sys/statfs.h": "fstatfs",
    "sys/syscall.h": "syscall",
    "sys/uio.h": "iovec",
    "sys/xattr.h": "f(set|get|list|remove)xattr",
    "termios.h": "tcsetattr",
    "unistd.h": "main",
}
_HELPERS = ("program/fills.h", "exec/helpers.h", "exec/counterparts.h", "exec/fuse_server.h")
# A structure is mostly zeros, which a new buffer has already.
_DENSE_PART = re.compile(rb"[^\0](?:\0{0,7}[^\0]){0,7}")
_PROTECTIONS = {"unmapped": "PROT_NONE", "read_only": "PROT_READ"}
_CONSTANTS = vars(abi) | {name: each.value for name, each in abi.Injection.__members__.items()}
_NEEDS_LOGGER = "It needs that command: only smaplab can fail a step, hold a call or be the device."
_ESCAPES = {ord("\n"): "\\n", ord("\t"): "\\t", ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?"}


def _number(value: int) -> str:
    return str(value) if value <= 9999 else hex(value)


def _literal(text: bytes) -> str:
    plain = range(ord(" "), ord("~") + 1)
    each = (_ESCAPES.get(byte, chr(byte) if byte in plain else f"\\{byte:03o}") for byte in text)
    return f'"{"".join(each)}"'


def _open_flags(flags: int) -> str:
    mode = ("O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE")[flags & os.O_ACCMODE]
    named = [name for name in ("O_NONBLOCK", "O_CREAT") if flags & getattr(os, name)]
    rest = flags & ~(os.O_ACCMODE | os.O_NONBLOCK | os.O_CREAT)
    return " | ".join([mode, *named, *([hex(rest)] if rest else [])])


@memoize
def _definition(syscall: str) -> tuple[str, str]:
    """Its traits and its expression."""
    table = (_EXPLORER / "program/syscalls.h").read_text()
    ((traits, form),) = re.findall(rf"(?m)^X\({syscall.upper()}, ([^,]+), (.*)\)(?: \\)?$", table)
    return traits, form


@memoize
def _paths() -> dict[str, str]:
    return dict(
        re.findall(r'(?m)^#define (\w+) (".*")$', (_EXPLORER / "exec/session.h").read_text())
    )


def _sends_data(call: Call) -> bool:
    return "SENDS" in _definition(call.syscall)[0]


def _form(call: Call) -> str:
    """The branch of its expression that the call takes."""
    truths = {
        "second": call.arguments[2],
        "third": call.arguments[3],
        "has_star": b"*" in call.text,
    }
    for node in call.nodes:
        if node.into == abi.ARGUMENTS:
            truths[("fd", "first", "second", "third")[node.offset // _WORD]] = True
    form = _definition(call.syscall)[1]
    while choice := re.fullmatch(r"(\w+) \? (.*?) : (.*)", form):
        form = choice[2] if truths[choice[1]] else choice[3]
    return form


def _buffer(index: int, buffer: int) -> str:
    return f"data{index}" + (f"_{buffer}" if buffer else "")


def _result(program: Program, index: int) -> str:
    is_descriptor = any(
        (node.kind, node.call, node.into, node.offset) == ("result", index, abi.ARGUMENTS, 0)
        for call in program
        for node in call.nodes
    )
    return f"fd{index}" if is_descriptor else f"result{index}"


def _value(program: Program, index: int, node: Node) -> str:
    is_argument = node.into == abi.ARGUMENTS
    if node.kind == "pointer":
        return ("" if is_argument else "(long)") + _buffer(index, node.buffer)
    if node.kind == "result":
        return _result(program, node.call)
    if node.kind == "address":
        return f"{_buffer(node.call, node.buffer)} + {node.value}"
    if node.kind == "output":
        size = 4 if is_argument and program[index].syscall != "map" else node.size
        return f"get({_buffer(node.call, node.buffer)}, {node.value}, {size})"
    length = len(program[index].blob(node.buffer)) if node.kind == "length" else 0
    return _number((length + node.value) % 2**64)


def _is_plain_text(call: Call) -> bool:
    """Whether a literal can stand for buffer 0."""
    is_whole = _sends_data(call) and call.arguments[1] <= len(call.text)
    is_whole &= call.failure not in _PROTECTIONS and b"\0" not in call.text
    is_whole &= "IS_32_BIT" not in _definition(call.syscall)[0]
    return bool(call.text) and is_whole and all(node.into for node in call.nodes)


def _expression(program: Program, index: int) -> str:
    call = program[index]
    first = call.arguments[1]
    names = dict(zip(("fd", "first", "second", "third"), map(_number, call.arguments), strict=True))
    names |= {
        "size": str(min(first, abi.BUFFER_BYTES)),
        "flags": _open_flags(first),
        "command": hex(first & 0xFFFFFFFF),
        "text": _literal(call.text),
        "label": _literal(call.blob(1)),
        "data": _literal(call.text) if _is_plain_text(call) else _buffer(index, 0),
        "address": _buffer(index, abi.ADDRESS_BUFFER),
        "control": _buffer(index, abi.CONTROL_BUFFER),
    }
    for node in (node for node in call.nodes if node.into == abi.ARGUMENTS):
        aliases = (["fd"], ["first", "size", "flags", "command"], ["second"], ["third"])
        names |= dict.fromkeys(aliases[node.offset // _WORD], _value(program, index, node))
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), _form(call))


def _used_buffers(program: Program, index: int) -> list[int]:
    """Those that the call points to, at any depth."""
    call = program[index]
    code = _without_prose(_expression(program, index))
    used = [n for n in range(abi.CALL_BUFFERS) if re.search(rf"\b{_buffer(index, n)}\b", code)]
    read_later = (node for later in program for node in later.nodes if node.call == index)
    used += [node.buffer for node in read_later if node.kind in ("output", "address")]
    for buffer in used:
        pointers = (node for node in call.nodes if node.into == buffer and node.kind == "pointer")
        used += [node.buffer for node in pointers if node.buffer not in used]
    return sorted(set(used))


def _contents(program: Program, index: int, buffer: int) -> Iterator[str]:
    call, name = program[index], _buffer(index, buffer)
    is_long = buffer == 0 and _sends_data(call)
    size = min(max(call.arguments[1] * is_long, abi.FILLED_BYTES), abi.BUFFER_BYTES)
    if filling := buffer < len(call.fills) and _FILLS.get(call.fills[buffer]):
        yield filling.format(name=name, size=size + -size % _WORD, spare=abi.SPARES_APART * buffer)
    if b"\0" in (blob := call.blob(buffer)):
        yield from [f"memset({name}, 0, {len(blob) + 1});"] * bool(filling)
        for part in _DENSE_PART.finditer(blob):
            yield f"memcpy({name} + {part.start()}, {_literal(part[0])}, {len(part[0])});"
    elif blob:
        yield f"memcpy({name}, {_literal(blob)}, {len(blob) + 1});"
    for node in call.nodes:
        if node.into == buffer:
            yield f"put({name}, {node.offset}, {node.size}, {_value(program, index, node)});"


@dataclass
class _Variables:
    """A second thread needs them outside main()."""

    are_shared: bool
    declarations: list[str] = field(default_factory=list)

    def define(self, declared: str, value: str) -> str:
        if not self.are_shared:
            return f"{declared} = {value};"
        self.declarations.append(f"static {declared};\n")
        return f"{declared.split()[-1].lstrip('*')} = {value};"


def _preparation(program: Program, index: int, variables: _Variables) -> Iterator[str]:
    call, buffers = program[index], _used_buffers(program, index)
    cut = call.failed_buffer if call.failure in _PROTECTIONS else None
    for buffer in buffers:
        made = f"new_buffer_to_cut({call.failed_at})" if buffer == cut else "new_buffer()"
        yield variables.define(f"char *{_buffer(index, buffer)}", made)
    for buffer in buffers:
        yield from _contents(program, index, buffer)
    if cut in buffers:
        yield f"cut_off({_buffer(index, cut)}, {call.failed_at}, {_PROTECTIONS[call.failure]});"


def _is_result_used(program: Program, index: int) -> bool:
    """A call may take a result only so that what made it, such as a mount, is kept."""
    code = []
    for later in range(index + 1, len(program)):
        code.append(_expression(program, later))
        for buffer in _used_buffers(program, later):
            code += _contents(program, later, buffer)
    return bool(re.search(rf"\b{_result(program, index)}\b", _without_prose("\n".join(code))))


def _making(program: Program, index: int, variables: _Variables) -> Iterator[str]:
    call, expression = program[index], _expression(program, index)
    is_injected = call.failure in ("allocation", "copy")
    yield from [f"fail_{call.failure}({call.failed_at});"] * is_injected
    if _is_result_used(program, index):
        yield variables.define(f"long {_result(program, index)}", expression)
    else:
        yield f"{expression};"
    yield from ["stop_injecting();"] * is_injected


def _indented(*groups: Iterable[str]) -> str:
    return "".join(f"\t{line}\n" for group in groups for line in group)


def _functions(program: Program) -> str:
    races = [index for index in range(len(program)) if is_raced(program, index)]
    variables, calls, threads = _Variables(bool(races)), [], []
    for index, call in enumerate(program):
        if index - 1 in races:
            continue
        steps = [_preparation(program, index, variables), _making(program, index, variables)]
        if index in races:
            start = f"pthread_t thread{index} = race_at({call.switch_at}, second_call{index});"
            steps[1:1] = [_preparation(program, index + 1, variables), iter([start])]
            steps.append(iter([f"end_race(thread{index});"]))
            second = _indented(_making(program, index + 1, variables))
            threads.append(f"static void second_call{index}(void)\n{{\n{second}}}\n")
        calls.append(_indented(*steps))
    spares = ["\tmap_spares();\n"] * any("fill_with_pointers(" in call for call in calls)
    main = "int main(void)\n{\n" + "\n".join([*spares, *calls]) + "\treturn 0;\n}\n"
    return "\n".join(filter(None, ["".join(variables.declarations), *threads, main]))


def describe_call(program: Program) -> str:
    """Its last call, and what that is made on, for a sentence."""
    first, last = program[0], program[-1]
    name = _form(last).partition("(")[0]
    command = f" {last.arguments[1] & 0xFFFFFFFF:#x}" if name.startswith("ioctl") else ""
    opened = f" on {first.text.decode(errors='replace')}" if first.syscall == "open" else ""
    return f"{name}(){command}{opened}"


def _without_prose(code: str) -> str:
    return re.sub(r'"(\\.|[^"\n])*"|/\*.*?\*/', "", code)


def _helpers_for(body: str) -> list[str]:
    """Those that it uses, and that they do, with numbers in place of the explorer's constants."""
    text = "".join((_EXPLORER / name).read_text() for name in _HELPERS)
    constants = _CONSTANTS | _paths()
    text = re.sub(r"\b[A-Z_]+\b", lambda word: str(constants.get(word[0], word[0])), text)
    chosen: list[str] = []
    for helper in reversed(re.findall(r"(?ms)^(?:/\*[^\n]*\n)?static inline .*?^}\n", text)):
        name = re.findall(r"(?m)^static [^(]*?(\w+)\(", helper)[0]
        if re.search(rf"\b{name}\b", _without_prose("".join([body, *chosen]))):
            chosen.insert(0, helper.replace("static inline ", "static "))
    return chosen


def _heading(title: str, setup: Sequence[str], options: Sequence[str], needs_logger: bool) -> str:
    lines = [
        title,
        "",
        "Run this only in a guest. To see the finding again:",
        "",
        "  cc THIS_FILE -o reproducer",
        f"  smaplab audit {shlex.join(['DRIVER', *options])} -- ./reproducer",
        *(["", _NEEDS_LOGGER] * needs_logger),
        *(["", f"It needs this set-up first: {shlex.join(setup)}"] if setup else []),
    ]
    safe = (re.sub(r"\*(?=/)|/(?=\*)|[^ -~]", "_", line) for line in lines)
    return "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in safe) + " */\n"


def render(program: Program, title: str, setup: Sequence[str], options: Sequence[str] = ()) -> str:
    """`options` give another audit what this one chose for itself."""
    body = _functions(program)
    code = "\n".join([*_helpers_for(body), body])
    headers = (name for name, users in _HEADERS.items() if re.search(rf"\b({users})\b", code))
    includes = "".join(f"#include <{name}>\n" for name in headers)
    heading = _heading(title, setup, options, "ask_logger" in code)
    return f"{heading}#define _GNU_SOURCE\n{includes}\n{code}"
