"""The prototypes in a kernel's headers, and what kernel-calls.txt makes of them."""

import re
import subprocess
from fnmatch import fnmatchcase
from functools import cache as memoize

from support import ROOT

from smaplab.host import cache, debian, toolchain
from smaplab.kernel import stock

HEADERS = """
    linux/slab.h linux/vmalloc.h linux/mm.h linux/mempool.h linux/skbuff.h linux/uaccess.h
    linux/uio.h linux/kfifo.h linux/fs.h linux/seq_file.h linux/sysfs.h linux/parser.h linux/file.h
    linux/eventfd.h linux/dma-buf.h linux/sync_file.h linux/idr.h linux/netfilter.h linux/tty.h
    linux/miscdevice.h linux/cdev.h linux/blk-mq.h linux/platform_device.h linux/netdevice.h
    linux/input.h linux/hid.h linux/proc_fs.h linux/debugfs.h linux/dmapool.h linux/usb.h
    linux/dma-mapping.h linux/hw_random.h linux/highmem.h crypto/algapi.h net/sock.h net/genetlink.h
    linux/rtnetlink.h linux/semaphore.h linux/crc32.h linux/random.h linux/io.h linux/net.h
    media/v4l2-dev.h drm/drm_drv.h drm/drm_gem.h drm/drm_managed.h smaplab/usermode.h smaplab/pool.h
    linux/fs_parser.h linux/device-mapper.h linux/i2c.h linux/regmap.h linux/netfilter/x_tables.h
    net/protocol.h net/udp_tunnel.h linux/firmware.h linux/netfilter/nfnetlink.h net/tcp.h
""".split()  # noqa: SIM905
_DECLARATION = re.compile(r"^(?!typedef)\w[^=;{}\n]*?[ *](\w+)\((?=((?s:.{0,2000})))", re.MULTILINE)
_LONG = re.compile(
    r"\b(long|s?size_t|__kernel_size_t|loff_t|[us]64|dma_addr_t|SIZE_T|POOL_FLAGS)\b"
)
_NEITHER = re.compile(r"\b(bool|_Bool|char|short|[us](8|16)|umode_t|BOOLEAN)\b|^struct |\.\.\.")


def _parameters(text):
    """From just after the opening parenthesis."""
    found, depth, start = [], 0, 0
    for at, letter in enumerate(text):
        depth += (letter == "(") - (letter == ")")
        if depth < 0 or (letter == "," and depth == 0):
            found.append(text[start:at].strip())
            start = at + 1
        if depth < 0:
            break
    return [] if found == ["void"] else found


def header_trees(kernel):
    """A suite's kernel need not boot or build here, so only its headers are fetched."""
    if kernel[0].isdigit():
        root = stock.get(kernel).modules_root
    else:
        archive = debian.suite(kernel)
        name = f"linux-headers-{stock.release_behind('linux-headers-amd64', archive)}"
        needed = [each for each in archive.dependencies(name) if each.startswith("linux-headers-")]
        root = cache.entry("packages", name, lambda top: archive.unpack([name, *needed], top))
    return sorted(root.glob("usr/src/linux-headers-*"))


@memoize
def read(kernel):
    """By name, the parameters of each function, and of each member that points to one."""
    trees = header_trees(kernel)
    folders = ["arch/x86/include", "arch/x86/include/generated", "include"]
    folders += [f"{folder}/uapi" for folder in (*folders, "include/generated")]
    flags = [f"-I{tree / folder}" for folder in folders for tree in trees]
    flags += [f"-I{ROOT}/kernel-accessors/include", f"-I{ROOT}/zeroing/pool/include"]
    flags += ["-nostdinc", "-D__KERNEL__", "-DMODULE", '-DKBUILD_MODNAME="m"', "-O2", "-w"]
    flags += ["-std=gnu11", "-fms-extensions", "-mfentry", "-DCC_USING_FENTRY", "-mcmodel=kernel"]
    first = [
        '"linux/kconfig.h"',
        f'"{ROOT}/smaplab/build/shims/clang-config.h"',
        '"linux/compiler_types.h"',
    ]
    source = "".join(f"#include {name}\n" for name in [*first, *(f"<{h}>" for h in HEADERS)])
    argv = [toolchain.CLANG, *flags, "-fsyntax-only", "-Xclang", "-ast-print", "-xc", "-"]
    done = subprocess.run(argv, input=source, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[:3000]
    printed = re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\) ?", "", done.stdout)
    functions = {
        name.removesuffix("_noprof"): _parameters(rest)
        for name, rest in sorted(_DECLARATION.findall(printed), key=lambda each: each[0])
    }
    return functions | {
        f"{record}.{member}": _parameters(rest)
        for record, body in re.findall(r"^struct (\w+) {\n(.*?)^}", printed, re.M | re.S)
        for member, rest in re.findall(r"\(\*(\w+)\)\((.*)", body)
    }


def rules():
    """Each block's names, with its actions as lists of words."""
    blocks = []
    for line in (ROOT / "llvm-pass/trace/kernel-calls.txt").read_text().splitlines():
        if not (words := line.partition("#")[0].split()):
            continue
        if line.startswith(" "):
            blocks[-1][1].append(words)
            continue
        if not blocks or blocks[-1][1]:
            blocks.append(([], []))
        blocks[-1][0].extend(words[1:] if words[0] in ("member", "loaded", "handler") else words)
    return blocks


def hook_parameters():
    source = "".join(file.read_text() for file in ROOT.glob("smap-audit/**/*.[ch]"))
    hooks = re.findall(r"^HOOK\([^,]+, (\w+),\s+([^)]*)\)", source, re.MULTILINE)
    return {name: re.findall(r"(\w+)\s*(?:,|$)", given) for name, given in hooks}


def _class_of(parameter):
    if "*" in parameter or re.search(
        r"\b(va_list|PVOID|match_table_t|rcu_callback_t)\b", parameter
    ):
        return "pointer"
    return "long" if _LONG.search(parameter) else "" if _NEITHER.search(parameter) else "int"


def operand(word, parameters):
    """The parameter that `word` stands for, as the pass chooses it. None if there is none."""
    kind = re.sub(r"^last-|\d+$", "", word)
    fitting = [each for each in parameters if kind in ("argument", _class_of(each))]
    index = -1 if word.startswith("last-") else int(word[len(kind) :])
    return fitting[index] if fitting and index < len(fitting) else None


def bindings(prototypes):
    """For each operand: the callee, the hook, the hook's parameter and the callee's."""
    hooks = hook_parameters() | {"descriptor": ["descriptor"], "handle": ["handle"]}
    for names, actions in rules():
        callees = [
            name
            for name in prototypes
            if "." not in name and any(fnmatchcase(name, n) for n in names)
        ]
        for callee in callees:
            for action in actions:
                hook, *words = (
                    action[1:] if action[0] in ("before", "after", "instead", "gives") else action
                )
                for role, word in zip(hooks.get(hook, []), words, strict=False):
                    if re.match(r"pointer|long|int|argument|last-", word):
                        yield callee, hook, role, operand(word, prototypes[callee])


def signature(parameters):
    """As a `handler` block writes it."""

    def word(parameter):
        if "*" not in parameter:
            return "int"
        if record := re.search(r"struct (\w+) \*(?!\*)", parameter):
            return f"{record[1]}*"
        return "bytes*" if re.search(r"\b(void|char|u8) \*(?!\*)", parameter) else "other*"

    return ",".join(map(word, parameters))
