"""USB stand-ins: one of the kernel's gadget functions, plugged into its dummy_hcd."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from smaplab.audit.hardware.model import StandIn

_USB = re.compile(r"usb:v([0-9A-F]{4}|\*)p([0-9A-F]{4}|\*)d\*dc\*dsc\*dp\*(ic.*)")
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
    "icFFisc00ip00": _Function("SourceSink", "ss_lb", "device"),
    "ic01isc01ip00": _Function("midi", "midi", "MIDI port"),
    "ic02isc02ip01": _Function("acm", "acm", "modem"),
    "ic02isc06ip00": _Function("ecm", "ecm", "Ethernet adapter"),
    "ic02isc0Cip07": _Function("eem", "eem", "EEM adapter"),
    "ic02isc0Dip00": _Function("ncm", "ncm", "NCM adapter"),
    "ic03isc00ip00": _AS_HID,
    "ic07isc01ip02": _Function("printer", "printer", "printer"),
    "ic08isc06ip50": _Function("mass_storage", "mass_storage", "drive with no medium"),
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


def for_alias(module: str, alias: str) -> StandIn | None:
    if found := _HID.fullmatch(alias):
        return _gadget(module, "hid", found[1], found[2], _AS_HID)
    if found := _USB.fullmatch(alias):
        vendor, product = (each.replace("*", _ANY_ID) for each in found.group(1, 2))
        for interface, function in _FUNCTIONS.items():
            if fnmatchcase(f"{interface}in00", found[3]):
                return _gadget(module, "usb", vendor, product, function)
    return None
