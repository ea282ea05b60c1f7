"""Chooses the stand-ins for an audit, and fits them to its guest."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from smaplab.audit.hardware import by_class, by_id
from smaplab.audit.hardware.model import StandIn, StandIns
from smaplab.build import driver
from smaplab.build.module_file import ModuleFile
from smaplab.errors import SmaplabError
from smaplab.host import sources
from smaplab.vm import devices, modules
from smaplab.vm.model import Guest

MARK = "smaplab stand-in"
_SOURCE = sources.ROOT / "guest/stand-in"
_MEMORY_MIB = 128
_PROBE_TENTHS = 100


def choose(audited: Sequence[ModuleFile], guest: Guest) -> StandIns:
    """For each module, the first of its ids that can be imitated. A bus gets one stand-in."""
    chosen: dict[str, StandIn] = {}

    def take(found: StandIn) -> bool:
        port = "usb" if found.bus == "hid" else found.bus
        can_be_had = guest.kernel.config.keys() >= set(found.needs)
        return can_be_had and chosen.setdefault(port, found) is found

    loaded = {load.name for load in guest.modules}
    audited = [module for module in audited if module.name in loaded]
    unserved = {
        module.name: aliases[0]
        for module in audited
        if (aliases := by_id.hardware_aliases(module))
        and not any(map(take, by_id.candidates(module)))
    }
    notes = [
        f"{name} is for hardware, such as {alias}, and got no stand-in. "
        "Try --device, or audit it alone with --load."
        for name, alias in unserved.items()
    ]
    for module in audited:
        try:
            for found in by_class.candidates(module, guest.kernel):
                take(found)
        except SmaplabError as error:
            why = error.cause.partition("\n")[0]
            notes.append(f"{module.name} got no image to mount, since {why}")
    names = frozenset(each.name for each in audited)
    return StandIns(tuple(chosen.values()), tuple(notes), names, tuple(unserved))


def _verdict(stand_in: StandIn) -> str:
    """Logs whether the driver took the device. Only gadgets are probed in the background."""
    if stand_in.in_sysfs is None:
        return ":"
    link = f"/sys/bus/{stand_in.bus}/devices/{stand_in.in_sysfs}/driver"
    owner = f'"$(basename "$(readlink {link}/module)")"'
    # A core may register the driver in its own name, as usbserial does.
    taken = f"[ -e {link} ]" if stand_in.helper else f"[ {owner} = {shlex.quote(stand_in.module)} ]"
    tenths = 1 if stand_in.helper else _PROBE_TENTHS
    say = f"echo {MARK} {stand_in.bus} $verdict > /dev/kmsg"
    wait = f"for _ in $(seq {tenths}); do {taken} && verdict=taken && break; sleep 0.1; done"
    return f"verdict=refused; {wait}; {say}"


def _preparation(stand_in: StandIn) -> tuple[str, str]:
    line = f"{stand_in.set_up} || exit; {_verdict(stand_in)}"
    return line, f"set up {stand_in.title}"


def _memory(slot: int) -> tuple[str, ...]:
    backend = f"memory-backend-ram,id=stand-in{slot},size={_MEMORY_MIB}M"
    return "-object", backend, "-device", f"ivshmem-plain,memdev=stand-in{slot},addr={slot:#x}"


def _before_driver(guest: Guest, chosen: StandIns, line: str) -> Guest:
    own = next(load for load in guest.modules if load.name in chosen.audited)
    loads = (own.after(line) if load is own else load for load in guest.modules)
    return replace(guest, modules=tuple(loads))


def _with(guest: Guest, stand_in: StandIn, chosen: StandIns) -> Guest:
    helpers: Sequence[ModuleFile] = ()
    if stand_in.helper:
        helpers = driver.build_own(_SOURCE, guest.kernel, only=stand_in.helper[:1]).modules
    named = dict(each.partition(" ")[::2] for each in stand_in.kernel_modules)
    parameters = named | dict([stand_in.helper] if stand_in.helper else [])
    added = devices.hardware([devices.parse(each) for each in stand_in.qemu_devices])
    kernel_modules = (*added.kernel_modules, *named)
    needed = modules.load_order(guest.kernel, helpers, parameters, kernel_modules)
    probing = f"/sys/bus/{stand_in.bus}/drivers_autoprobe"
    line, purpose = _preparation(stand_in)
    if chosen.defers_probe and chosen.steers(stand_in):
        guest = _before_driver(guest, chosen, f"echo 0 > {probing}")
        line = f"echo 1 > {probing}; {line}"
    if not stand_in.is_hardware:
        # What is there before the driver is not taken for the driver's, and explored.
        guest, line = _before_driver(guest, chosen, stand_in.set_up), ":"
    # Ours come first, as hardware does. The kernel's may depend on any of the others.
    is_early = stand_in.helper or not stand_in.is_hardware
    in_order = (*needed, *guest.modules) if is_early else (*guest.modules, *needed)
    by_name = {load.name: load for load in (*in_order, *stand_in.plug_ins, *guest.modules)}
    memory = _memory(stand_in.memory_slot) if stand_in.memory_slot else ()
    return replace(
        guest,
        modules=tuple(by_name.values()),
        qemu_arguments=(*guest.qemu_arguments, *memory, *added.qemu_arguments),
        preparations=(*guest.preparations, *added.preparations, (line, purpose)),
        files=(*guest.files, *stand_in.files),
    )


def attach(chosen: StandIns, guest: Guest) -> Guest:
    for stand_in in chosen.stand_ins:
        guest = _with(guest, stand_in, chosen)
    return guest
