"""What to run in a guest, and how the run ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from mmap import mmap
from pathlib import Path

from smaplab.kernel.model import Kernel, World
from smaplab.vm.tasks import Leftovers

# Guest RAM that the kernel leaves alone, which the host writes before boot and reads afterwards.
RESERVED_ADDRESS = 256 << 20
RESERVED_BYTES = 98 << 20
MIN_MEMORY_MIB = 512


class Accelerator(StrEnum):
    TCG = "tcg"
    KVM = "kvm"


def describe(accelerator: str) -> str:
    return "KVM" if accelerator == Accelerator.KVM else "software emulation"


@dataclass(frozen=True)
class Load:
    """A module to load. An optional one may refuse, as a driver for absent hardware does."""

    name: str
    path: Path
    parameters: str = ""
    optional: bool = False
    before: str = ""  # a shell line to run first
    is_plug_in: bool = False  # of the audited driver's, so it is unloaded and loaded with that

    def after(self, line: str) -> "Load":
        return replace(self, before=f"{self.before}{' && ' * bool(self.before)}({line})")


@dataclass(frozen=True)
class HostFile:
    source: Path
    destination: str | None = None  # by default, the same path as on the host


@dataclass(frozen=True)
class Debugging:
    """The guest waits for gdb before its command, and gdb gets these modules' symbols."""

    modules: tuple[str, ...]
    source_folders: tuple[Path, ...]


@dataclass(frozen=True)
class Guest:
    kernel: Kernel
    command: tuple[str, ...]
    modules: tuple[Load, ...] = ()  # in order, with their dependencies: see modules.load_order
    world: World = World.PROTECTED
    files: tuple[HostFile, ...] = ()
    programs: tuple[str, ...] = ()  # host programs, beyond those that the command names
    edited_files: Mapping[str, bytes] = field(default_factory=dict)  # by path in the guest
    # Runs in the command's place, which is copied in all the same.
    launcher: tuple[str, ...] = ()
    share_host: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    writes: tuple[tuple[str, str], ...] = ()  # path and text, written just before the command
    # A shell line and its purpose, run after those writes, with an empty environment.
    preparations: tuple[tuple[str, str], ...] = ()
    boot_options: tuple[str, ...] = ()
    boot_timeout: float = 300
    timeout: float = 300  # seconds, for the command
    end_leftovers: bool = False  # kill what the command leaves running, and see what survives
    unload: tuple[str, ...] = ()  # the modules to remove after that, in order; a path is written to
    cpus: int = 2
    memory_mib: int = 1024
    accelerator: Accelerator = Accelerator.TCG
    qemu_arguments: tuple[str, ...] = ()
    reserved: bytes | None = None  # the start of the reserved RAM; None reserves none
    reserved_bytes: int = RESERVED_BYTES
    ram: int | None = None  # a descriptor of the file to use as RAM, which may outlive the boot
    console_log: Path | None = None  # by default, in the cache
    debugging: Debugging | None = None
    resumes: bool = False  # a kernel that was booted earlier will do. It needs reserved RAM


class Ending(StrEnum):
    EXITED = "exited"
    SETUP_FAILED = "setup-failed"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"  # only inside interrupts.keeping_results()


class Stage(StrEnum):
    """How far a guest got."""

    BOOTING = "booting"
    LOADING = "loading"
    COMMAND = "command"
    AFTERWARDS = "afterwards"


class Pulse(Enum):
    """What a caller that can see into the guest says of it."""

    UNKNOWN = auto()  # the time-out applies
    BEATING = auto()  # it does not
    STOPPED = auto()  # as if it had passed


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    stage: Stage
    status: int | None  # the command's, where it exited
    explanation: str  # of any other ending
    console_log: Path
    reserved: mmap | None
    leftovers: Leftovers = field(default_factory=Leftovers)
    refusals: Mapping[str, str] = field(default_factory=dict)  # why optional modules did not load
