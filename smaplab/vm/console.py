"""Reads from a console log why a run went wrong."""

import re

from smaplab.host import process

_TIMESTAMP = re.compile(r"^\[ *\d+\.\d+\] ?", re.MULTILINE)
# Any trap that kills is announced as "NAME: CODE [#1]", such as a divide error.
_CRASH = re.compile(
    r"^(BUG: (kernel NULL|unable to handle|.*stack guard page)|Oops|kernel BUG|Kernel panic"
    r"|.*: [0-9a-f]{4} \[#\d+\]).*",
    re.MULTILINE,
)
_SURVIVABLE_BUG = re.compile(r"^BUG:.*", re.MULTILINE)  # such as scheduling while atomic
_INSTRUCTION = re.compile(r"^RIP: 0010:.*", re.MULTILINE)


def messages(log: str) -> str:
    """Without the first line, which is QEMU's command."""
    return _TIMESTAMP.sub("", log.partition("\n")[2].replace("\r", ""))


def last_lines(log: str, count: int = 8) -> str:
    return process.tail(messages(log), count)


def crash(log: str) -> str | None:
    """The kernel's first word of a crash, and where it was."""
    said = messages(log)
    found = _CRASH.search(said) or _SURVIVABLE_BUG.search(said)
    if found is None:
        return None
    where = _INSTRUCTION.search(said, found.end())
    return process.tail("\n".join(match[0] for match in (found, where) if match))
