"""Stand-ins that are made from a driver's own tables of ids."""

import re
from collections.abc import Sequence

from smaplab.audit.hardware import usb
from smaplab.audit.hardware.model import StandIn
from smaplab.build.module_file import ModuleFile

_HEX = r"([0-9A-F]+|\*)"
_PCI = re.compile(rf"pci:v{_HEX}d{_HEX}sv{_HEX}sd{_HEX}bc{_HEX}sc{_HEX}i{_HEX}\*?")
_NAMED = re.compile(r"(i2c|platform):([\w.,+-]+)", re.ASCII)
_HARDWARE_BUSES = {"pci", "usb", "hid", "i2c", "platform", "acpi", "of", "spi", "sdio", "serio"}
_MAKES_ITS_OWN_DEVICE = re.compile(
    rb"platform_(device_(add|register|register_full)|create_bundle)\0"
)
# For what the driver's table leaves open: vendor, device, their subsystem's, and the class's bytes.
_ANY_PCI_IDS = (0x1234, 0x5678, 0x1234, 0x5678, 0xFF, 0, 0)
_PCI_SLOT, _PLATFORM_SLOT = 0x1E, 0x1F


def _pci(module: str, fields: Sequence[str]) -> StandIn:
    ids = [
        any_ if text == "*" else int(text, 16)
        for text, any_ in zip(fields, _ANY_PCI_IDS, strict=True)
    ]
    names = ("vendor", "device", "subvendor", "subdevice", "class_code", "slot")
    values = (*ids[:4], int.from_bytes(ids[4:]), _PCI_SLOT)
    parameters = " ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
    description, place = f"PCI function {ids[0]:04x}:{ids[1]:04x}", f"0000:00:{_PCI_SLOT:02x}.0"
    return StandIn(module, "pci", description, place, (), ("smaplab_pci", parameters), _PCI_SLOT)


def _for_alias(module: ModuleFile, alias: str) -> StandIn | None:
    if found := _PCI.fullmatch(alias):
        return _pci(module.name, found.groups())
    if not (found := _NAMED.fullmatch(alias)):
        return usb.for_alias(module.name, alias)
    bus, name = found.groups()
    if bus == "i2c":
        helper = "smaplab_i2c", f"name={name}"
        return StandIn(module.name, bus, f"I2C chip {name}", "90-0050", ("I2C",), helper)
    helper = "smaplab_platform", f"name={name} slot={_PLATFORM_SLOT}"
    description = f"platform device {name}"
    return StandIn(module.name, bus, description, f"{name}.0", (), helper, _PLATFORM_SLOT)


def hardware_aliases(module: ModuleFile) -> list[str]:
    buses = _HARDWARE_BUSES
    if _MAKES_ITS_OWN_DEVICE.search(module.path.read_bytes()):
        buses = buses - {"platform"}
    return [alias for alias in module.aliases if re.split(r"[:*]", alias)[0] in buses]


def _rank(alias: str, stand_in: StandIn) -> tuple[bool, bool]:
    """A platform device needs properties that only its firmware knows, and the ids in a class
    driver's table are of quirky devices. So PCI and USB's classes come first. Among the classes, a
    gadget speaks the protocol, which our own device does not."""
    is_class = alias.startswith("usb:v*")
    return not (is_class or alias.startswith("pci:")), is_class and stand_in.helper is not None


def candidates(module: ModuleFile) -> list[StandIn]:
    found = [
        (alias, each) for alias in hardware_aliases(module) if (each := _for_alias(module, alias))
    ]
    return [each for _, each in sorted(found, key=lambda pair: _rank(*pair))]
