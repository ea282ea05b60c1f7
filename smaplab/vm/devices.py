"""Adds QEMU's devices to a guest, each with the controller and the backend that it needs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache as memoize

from smaplab.errors import UsageError
from smaplab.host import process, requirements
from smaplab.vm import qemu
from smaplab.wording import nearest

_LISTED = re.compile(r'^name "([^"]+)"(?:, bus ([^,\n]+))?(?:, alias "([^"]+)")?', re.MULTILINE)
_PROPERTY = re.compile(r"^ +([\w.\[\]-]+)=<", re.MULTILINE)
_TEXT_PROPERTY = re.compile(r"^ +([\w.\[\]-]+)=<str", re.MULTILINE)
# Any other text may be a path or an address.
_HARMLESS_TEXT = {"id", "bus", "mac", "model", "product", "serial", "vendor", "ver"}
_PASSES_THROUGH = re.compile(r"vfio|host|passthru|loader|mtp|ccid-card")
_PROPERTIES_OF_ALL = {"id", "bus"}
_DISK_BYTES = 64 << 20
_APPEARANCE_SECONDS = 30


@dataclass(frozen=True)
class _Bus:
    controller: str | None  # None where the machine has one
    module: str  # the kernel's driver of the controller
    appears_as: str | None = None  # a pattern in sysfs, where the kernel finds devices at leisure


_BUSES = {
    "usb-bus": _Bus("qemu-xhci,p2=15,p3=15", "xhci_pci", "/sys/bus/usb/devices/*-[1-9]*:*.0"),
    "SCSI": _Bus("virtio-scsi-pci", "virtio_scsi", "/sys/class/scsi_device/*"),
    "HDA": _Bus("intel-hda", "snd_hda_intel"),
    "IDE": _Bus(None, "ata_piix", "/sys/class/scsi_device/*"),
    "i2c-bus": _Bus(None, "i2c_piix4"),
}


@dataclass(frozen=True)
class Device:
    name: str
    bus: str
    settings: tuple[str, ...]  # PROPERTY=VALUE
    backends: tuple[str, ...]  # of "drive" and "chardev", those that it takes and was not given


@dataclass(frozen=True)
class Hardware:
    """The parts of a Guest that some devices call for."""

    qemu_arguments: tuple[str, ...]
    kernel_modules: tuple[str, ...]
    preparations: tuple[tuple[str, str], ...]


def _ask_qemu(question: str) -> str:
    return process.run([requirements.program(qemu.PROGRAM), "-device", question], timeout=60)


@memoize
def _bus_by_name() -> dict[str, str]:
    listed = _LISTED.findall(_ask_qemu("help"))
    return {each: bus for name, bus, alias in listed for each in (name, alias) if each}


def parse(text: str) -> Device:
    """NAME[,PROPERTY=VALUE]..., as QEMU's -device takes it."""
    given, *settings = re.split(r"(?<!,),(?!,)", text.strip())  # two commas stand for one
    buses = _bus_by_name()
    name = next((known for known in buses if known.lower() == given.lower()), None)
    if name is None:
        raise UsageError(
            f"--device: QEMU has no device called {given!r}",
            nearest(given, buses) or f"`{qemu.PROGRAM} -device help` lists them.",
        )
    if buses[name] == "virtio-bus":
        raise UsageError(
            f"--device: this machine has no bus for {name}",
            f"Give its PCI form, such as {name.removesuffix('-device')}-pci.",
        )
    properties = {*_PROPERTY.findall(_ask_qemu(f"{name},help")), *_PROPERTIES_OF_ALL}
    named = [setting.partition("=")[0] for setting in settings]
    for stranger in (each for each in named if each not in properties):
        raise UsageError(
            f"--device: {name} has no property called {stranger!r}",
            nearest(stranger, properties) or f"`{qemu.PROGRAM} -device {name},help` lists them.",
        )
    backends = tuple(b for b in ("drive", "chardev") if b in properties and b not in named)
    return Device(name, buses[name], tuple(settings), backends)


def may_reach_host(device: Device) -> bool:
    named = {setting.partition("=")[0] for setting in device.settings} - _HARMLESS_TEXT
    texts = _TEXT_PROPERTY.findall(_ask_qemu(f"{device.name},help"))
    return bool(_PASSES_THROUGH.search(device.name) or named.intersection(texts))


def _backend(kind: str, name: str) -> list[str]:
    """Each reads as empty and drops what is written."""
    if kind == "chardev":
        return ["-chardev", f"null,id={name}"]
    return ["-blockdev", f"null-co,node-name={name},size={_DISK_BYTES},read-zeroes=on"]


def awaiting(pattern: str, count: int) -> str:
    """A shell line that fails unless that many paths come to match."""
    return (
        f"(for _ in $(seq {_APPEARANCE_SECONDS * 10}); do "
        f'set -- {pattern}; [ -e "$1" ] && [ $# -ge {count} ] && exit 0; sleep 0.1; done; exit 1)'
    )


def _wait_for(pattern: str, count: int) -> tuple[str, str]:
    return awaiting(pattern, count), f"find every --device at {pattern} in {_APPEARANCE_SECONDS} s"


def hardware(devices: Sequence[Device]) -> Hardware:
    # A device that names its bus is behind a controller of the user's own.
    placed = (d for d in devices if not any(each.startswith("bus=") for each in d.settings))
    buses = [_BUSES[device.bus] for device in placed if device.bus in _BUSES]
    controllers = dict.fromkeys(bus.controller for bus in buses if bus.controller)
    arguments = [word for controller in controllers for word in ("-device", controller)]
    for number, device in enumerate(devices):
        settings = list(device.settings)
        for kind in device.backends:
            arguments += _backend(kind, f"{kind}{number}")
            settings.append(f"{kind}={kind}{number}")
        arguments += ["-device", ",".join([device.name, *settings])]
    awaited = Counter(bus.appears_as for bus in buses if bus.appears_as)
    return Hardware(
        tuple(arguments),
        tuple(dict.fromkeys(bus.module for bus in buses)),
        tuple(_wait_for(pattern, count) for pattern, count in awaited.items()),
    )
