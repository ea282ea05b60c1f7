"""What a built module or kernel holds: the sizes of its code, and the calls that it makes."""

import re
from pathlib import Path

from smaplab.host import elf, process


def module_text_bytes(module: Path) -> int:
    sections = elf.read(module).iter_sections()
    return sum(section["sh_size"] for section in sections if section.name.startswith(".text"))


def kernel_text_bytes(vmlinux: Path) -> int:
    """Up to the entry code, which is never instrumented, and is padded to 2 MiB on both sides."""
    addresses = {symbol.name: symbol.value for symbol in elf.symbols_of(vmlinux)}
    return addresses["__static_call_text_end"] - addresses["_stext"]


def function_bytes(module: Path, prefix: str) -> int:
    """The size of the functions whose names start with `prefix`, without padding between them."""
    sizes = {
        (symbol.section, symbol.value): symbol.size
        for symbol in elf.symbols_of(module)
        if symbol.is_function and symbol.name.startswith(prefix)
    }
    return sum(sizes.values())


def callees(module: Path, function: str) -> set[str]:
    """What a function and its body call or jump to, by name. `*` stands for a pointer."""
    listing = process.run(["objdump", "-dr", "--no-show-raw-insn", module], timeout=60)
    own = re.escape(function) + r"(?:\.body)?"
    code = "\n".join(re.findall(rf"<{own}>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL))
    branch = r"\t(?:cs )?(?:call|jmp) +(?:(\*)|\w+ <(\w+)[^>]*>(?:\n.*R_X86_64_PLT32\t(\w+))?)"
    found = {pointer or imported or near for pointer, near, imported in re.findall(branch, code)}
    named = {"*" if name.startswith("__x86_indirect_thunk_") else name for name in found}
    return named - {function, "__x86_return_thunk"}
