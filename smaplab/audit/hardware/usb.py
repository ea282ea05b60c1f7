"""USB stand-ins: one of the kernel's gadget functions where a class has one, or else our own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from smaplab.audit.hardware.model import StandIn

# As an alias names them: vendor, product, release, the device's class, the interface's, its number.
_FIELDS = ("v", "p", "d", "dc", "dsc", "dp", "ic", "isc", "ip", "in")
_USB = re.compile("usb:" + "".join(rf"{name}(?P<{name}>[0-9A-F*\[\]-]+)" for name in _FIELDS))
_HID = re.compile(r"hid:b(?:0003|\*)g(?:0001|\*)v0000([0-9A-F]{4})p0000([0-9A-F]{4})")
_ANY_ID = "1234"
_VENDORS_CLASS = "FF"
# Input, output and feature reports of 64 bytes, on a vendor's page.
_HID_REPORTS = bytes.fromhex("0600ff0901a101150026ff007508954009018102090191020901b102c0")


@dataclass(frozen=True)
class _Function:
    name: str  # in configfs
    module: str  # after usb_f_
    description: str
    set_up: tuple[str, ...] = ()  # in its folder


_AS_HID = _Function(
    "hid",
    "hid",
    "HID device",
    (
        "echo 64 > report_length",
        "printf '" + "".join(f"\\{byte:03o}" for byte in _HID_REPORTS) + "' > report_desc",
    ),
)
# By the class, subclass and protocol of the first interface.
_FUNCTIONS = {
    "01:01:00": _Function("midi", "midi", "MIDI port"),
    "02:02:01": _Function("acm", "acm", "modem"),
    "02:06:00": _Function("ecm", "ecm", "Ethernet adapter"),
    "02:0C:07": _Function("eem", "eem", "EEM adapter"),
    "02:0D:00": _Function("ncm", "ncm", "NCM adapter"),
    "03:00:00": _AS_HID,
    "07:01:02": _Function("printer", "printer", "printer"),
    "08:06:50": _Function("mass_storage", "mass_storage", "drive with no medium"),
}


def _gadget(module: str, bus: str, vendor: str, product: str, function: _Function) -> StandIn:
    """A whole USB device, because many HID drivers reach for the interface behind theirs."""
    folder = f"functions/{function.name}.0"
    steps = [
        "cd /sys/kernel/config",
        "{ [ -d usb_gadget ] || mount -t configfs configfs $PWD; }",
        "mkdir $PWD/usb_gadget/smaplab",
        "cd $PWD/usb_gadget/smaplab",
        f"echo 0x{vendor} > idVendor",
        f"echo 0x{product} > idProduct",
        f"mkdir configs/c.1 {folder}",
        *(f"(cd {folder} && {line})" for line in function.set_up),
        f"ln -s {folder} configs/c.1",
        "echo dummy_udc.0 > UDC",
    ]
    return StandIn(
        module,
        bus,
        f"USB {function.description} {vendor.lower()}:{product.lower()}",
        f"0003:{vendor}:{product}.*" if bus == "hid" else "*-1:1.0",
        needs=("USB_DUMMY_HCD", "USB_CONFIGFS", f"USB_F_{function.module.upper()}"),
        kernel_modules=("dummy_hcd", *["usbhid"] * (bus == "hid"), f"usb_f_{function.module}"),
        set_up=" && ".join(steps),
    )


def _lowest(pattern: str, digits: int) -> str:
    """A field may be open, or a range such as 01[2-9]*."""
    return re.sub(r"\[(.)[^]]*]", r"\1", pattern).rstrip("*").ljust(digits, "0")


def _own_device(module: str, ids: Mapping[str, str]) -> StandIn:
    ids = {**ids, "ic": ids["ic"].replace("*", _VENDORS_CLASS)}
    device, interface = (
        "".join(_lowest(ids[kind + part], 2) for part in ("c", "sc", "p")) for kind in "di"
    )
    number = int(_lowest(ids["in"], 2), 16)
    helper = (
        "smaplab_usb",
        (
            f"vendor=0x{ids['v']} product=0x{ids['p']} release=0x{_lowest(ids['d'], 4)} "
            f"device_class=0x{device} interface_class=0x{interface} interface={number}"
        ),
    )
    description = f"USB device {ids['v'].lower()}:{ids['p'].lower()}"
    return StandIn(module, "usb", description, f"1-1:1.{number}", ("USB",), helper)


def _function_for(ids: Mapping[str, str]) -> _Function | None:
    """A gadget has its own release and device class, and its interfaces start at 0."""
    if ids["ic"] == "*" or any(ids[name] != "*" for name in ("d", "dc", "dsc", "dp")):
        return None
    wanted = f"{ids['ic']}:{ids['isc']}:{ids['ip']}:{ids['in']}"
    return next(
        (each for name, each in _FUNCTIONS.items() if fnmatchcase(f"{name}:00", wanted)), None
    )


def for_alias(module: str, alias: str) -> StandIn | None:
    if found := _HID.fullmatch(alias):
        return _gadget(module, "hid", found[1], found[2], _AS_HID)
    if not (found := _USB.fullmatch(alias)):
        return None
    ids = found.groupdict() | {name: _lowest(found[name].replace("*", _ANY_ID), 4) for name in "vp"}
    if function := _function_for(ids):
        return _gadget(module, "usb", ids["v"], ids["p"], function)
    return _own_device(module, ids)
