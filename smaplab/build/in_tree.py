"""Makes a driver's folder of one of the kernel's own modules."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from smaplab.build.module_file import canonical_name
from smaplab.errors import SmaplabError, UsageError
from smaplab.host import cache, process
from smaplab.kernel import source as kernel_source
from smaplab.kernel.model import Kernel
from smaplab.wording import nearest

_QUESTIONS = Path(__file__).with_name("in_tree.mk")
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">\n]+)[">]', re.MULTILINE)
_PATH_FLAG = re.compile(r"(?<!\S)(-I|-include|-iquote)\s*(\S+)")
# TRACE_INCLUDE_PATH is often ../../drivers/NAME, which starts from here.
_TRACE_FOLDER = "include/trace"


def _index(kernel: Kernel, name: str = "modules.dep") -> str:
    file = kernel.modules_root / "lib/modules" / kernel.release / name
    return file.read_text() if file.exists() else ""


def listed(kernel: Kernel, index: str = "modules.dep") -> dict[str, Path]:
    """By name, where each module's object file lies in the source."""
    paths = re.findall(r"^kernel/(\S+?)\.ko", _index(kernel, index), re.M)
    return {canonical_name(Path(path).name): Path(f"{path}.o") for path in paths}


def dependencies(kernel: Kernel) -> dict[str, set[str]]:
    """By name, all that each module needs, at any depth."""
    lines = (re.findall(r"([^/\s]+)\.ko", line) for line in _index(kernel).splitlines())
    return {canonical_name(name): set(map(canonical_name, rest)) for name, *rest in lines}


def names(kernel: Kernel) -> list[str]:
    return list(listed(kernel))


def _find(name: str, kernel: Kernel) -> Path:
    wanted = canonical_name(name.strip().removesuffix(".ko")).lower()
    modules = listed(kernel)
    for known, path in modules.items():
        if known.lower() == wanted:
            return path
    if wanted in listed(kernel, "modules.builtin"):
        raise UsageError(
            f"{name} is built into kernel {kernel.release}, so no other build of it can be loaded",
            "Give a --kernel that has it as a module.",
        )
    raise UsageError(
        f"kernel {kernel.release} has no module called {name}",
        nearest(wanted, modules) or "Give the name that `lsmod` shows.",
    )


def _ask_makefile(tree: Path, kernel: Kernel, folder: Path, module: Path) -> dict[str, str]:
    """What one folder's makefile says, under the kernel's configuration."""
    settings = {"src": folder, "module": module.relative_to(folder).with_suffix("")}
    argv = ["make", "-s", "-r", "-f", str(_QUESTIONS), *(f"{n}={v}" for n, v in settings.items())]
    argv += [f"configuration={kernel.tree / 'include/config/auto.conf'}", "smaplab-answers"]
    answers = process.run(argv, timeout=120, cwd=tree, env={"MAKEFLAGS": ""})
    return {name: value.strip() for name, value in re.findall(r"^@([^\s=]+)=(.*)$", answers, re.M)}


def describe(tree: Path, kernel: Kernel, module: Path) -> tuple[list[str], dict[str, str]]:
    """The module's objects, and its variables of flags, with paths from the top of the source."""
    inherited = []
    for folder in reversed(module.parents[:-1]):
        said = _ask_makefile(tree, kernel, folder, module)
        inherited.append(said["subdir-ccflags-y"])
        own_name = str(module.relative_to(folder))
        if own_name not in said["obj-m"].split():
            continue
        parts = {part: os.path.normpath(folder / part) for part in said["parts"].split()}
        parts = parts or {own_name: str(module)}
        flags = {"ccflags-y": " ".join([*inherited, said["ccflags-y"]])}
        flags |= {name: said[name] for name in ("asflags-y", "ccflags-remove-y")}
        for part, path in parts.items():
            for prefix in ("CFLAGS_", "CFLAGS_REMOVE_", "AFLAGS_"):
                flags[prefix + path] = said.get(prefix + part, "")
        return list(parts.values()), {name: text for name, text in flags.items() if text.strip()}
    raise SmaplabError(
        f"no makefile of the kernel's says how {module} is built",
        "Copy its source to a folder with a Kbuild file, and give that.",
    )


def _with_includes(tree: Path, files: Iterable[Path], folders: list[Path]) -> Iterator[Path]:
    """The files, and all that they include but for the kernel's public headers."""
    waiting, seen = list(files), set()
    while waiting:
        file = Path(os.path.normpath(waiting.pop()))
        if file in seen or not file.is_relative_to(tree) or not file.is_file():
            continue
        seen.add(file)
        yield file
        for name in map(os.fsdecode, _INCLUDE.findall(file.read_bytes())):
            waiting += [folder / name for folder in (file.parent, *folders)]
            if name.startswith("../"):  # which may start from the kernel's include/
                waiting.append(tree / "include" / name)


def _kbuild(module: Path, objects: list[str], flags: Mapping[str, str]) -> str:
    lines = [f"obj-m := {module.name}", f"{module.stem}-y := {' '.join(objects)}"]
    for name, text in flags.items():
        escaped = text.strip().replace("$", "$$").replace("#", r"\#")
        lines.append(f"{name} := " + _PATH_FLAG.sub(r"\1 $(src)/\2", escaped))
    lines.append(f"ccflags-y += -idirafter $(src)/{_TRACE_FOLDER} -idirafter $(src)/include")
    return "".join(f"{line}\n" for line in lines)


def _extract(kernel: Kernel, module: Path, destination: Path) -> None:
    tree = kernel_source.of(kernel)
    objects, flags = describe(tree, kernel, module)
    named = [tree / path for _, path in _PATH_FLAG.findall(" ".join(flags.values()))]
    sources = [
        file
        for path in objects
        for suffix in (".c", ".S", ".c_shipped", "")  # the last is for NAME.asn1
        if (file := (tree / path).with_suffix(suffix)).is_file()
    ]
    for file in _with_includes(tree, [*sources, *named], named):
        copy = destination / file.relative_to(tree)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    # A path through an empty folder would not resolve in the copy that is built.
    for folder in (tree / _TRACE_FOLDER, *filter(Path.is_dir, named)):
        kept = Path(os.path.normpath(destination / folder.relative_to(tree)))
        kept.mkdir(parents=True, exist_ok=True)
        (kept / ".keep").touch()
    (destination / "Kbuild").write_text(_kbuild(module, objects, flags))


def folder(name: str, kernel: Kernel) -> Path:
    """Its files keep the paths that they have in the kernel's source."""
    module = _find(name, kernel)
    key = cache.content_digest(kernel.identity, str(module), Path(__file__), _QUESTIONS)
    entry = cache.entry("in-tree", key, lambda top: _extract(kernel, module, top / module.stem))
    return entry / module.stem
