"""USB stand-ins: one of the kernel's gadget functions where a class has one, or else our own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from smaplab.audit.hardware.model import StandIn

_WORD, _BYTE = r"([0-9A-F]{4}|\*)", r"([0-9A-F]{2}|\*)"
_USB = re.compile(
    rf"usb:v{_WORD}p{_WORD}d([0-9A-F*\[\]-]+)dc{_BYTE}dsc{_BYTE}dp{_BYTE}"
    rf"ic{_BYTE}isc{_BYTE}ip{_BYTE}in{_BYTE}\*?"
)
_HID = re.compile(r"hid:b(?:0003|\*)g(?:0001|\*)v0000([0-9A-F]{4})p0000([0-9A-F]{4})")
_ANY_ID = "1234"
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


def _lowest_release(pattern: str) -> str:
    """An alias gives a range of them as a pattern, such as 01[2-9]*."""
    return re.sub(r"\[(.)[^]]*]", r"\1", pattern).rstrip("*")[:4].ljust(4, "0")


def _own_device(module: str, vendor: str, product: str, fields: Sequence[str]) -> StandIn:
    release, *classes, interface = fields
    classes[3] = classes[3].replace("*", "FF")
    codes = "".join(classes).replace("*", "00")
    number = int(interface.replace("*", "0"), 16)
    parameters = (
        f"vendor=0x{vendor} product=0x{product} release=0x{_lowest_release(release)} "
        f"device_class=0x{codes[:6]} interface_class=0x{codes[6:]} interface={number}"
    )
    description = f"USB device {vendor.lower()}:{product.lower()}"
    helper = "smaplab_usb", parameters
    return StandIn(module, "usb", description, f"1-1:1.{number}", ("USB",), helper)


def for_alias(module: str, alias: str) -> StandIn | None:
    if found := _HID.fullmatch(alias):
        return _gadget(module, "hid", found[1], found[2], _AS_HID)
    if not (found := _USB.fullmatch(alias)):
        return None
    vendor, product = (each.replace("*", _ANY_ID) for each in found.group(1, 2))
    if found[7] != "*" and {*found.group(3, 4, 5, 6)} == {"*"} and found[10] in ("*", "00"):
        for interface, function in _FUNCTIONS.items():
            if fnmatchcase(interface, ":".join(found.group(7, 8, 9))):
                return _gadget(module, "usb", vendor, product, function)
    return _own_device(module, vendor, product, found.groups()[2:])
