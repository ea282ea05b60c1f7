"""Stand-ins for a driver that serves every device of a class. Its imports say which class."""

import re
from collections.abc import Iterator
from dataclasses import replace

from smaplab.audit.hardware import plug_ins, surroundings
from smaplab.audit.hardware.model import StandIn
from smaplab.build.module_file import ModuleFile
from smaplab.host import elf
from smaplab.kernel.model import Kernel
from smaplab.vm import devices

_UNDEFINED = 0
_LINK_ALIAS = re.compile(r"rtnl-link-([\w-]+)", re.ASCII)
_BY_IMPORTS = {
    ("input_register_handler",): StandIn(
        "", "input", "game controller", needs=("INPUT",), helper=("smaplab_input", "")
    ),
    ("i2c_for_each_dev", "i2c_get_adapter"): StandIn(
        "", "i2c", "I2C bus", needs=("I2C",), helper=("smaplab_i2c", "name=smaplab")
    ),
    ("can_proto_register",): StandIn(
        "",
        "can",
        "CAN bus, vcan0",
        needs=("CAN_VCAN",),
        kernel_modules=("vcan",),
        set_up="ip link add vcan0 type vcan && ip link set vcan0 up",
    ),
    ("scsi_register_interface", "scsi_register_driver"): StandIn(
        "", "scsi", "SCSI disk", needs=("SCSI_VIRTIO",), qemu_devices=("scsi-hd",)
    ),
    ("__parport_register_driver",): StandIn(
        "",
        "parport",
        "parallel port",
        needs=("PARPORT_PC",),
        kernel_modules=("parport_pc",),
        qemu_devices=("isa-parallel",),
    ),
    ("ipmi_smi_watcher_register", "ipmi_create_user"): StandIn(
        "",
        "ipmi",
        "IPMI controller",
        needs=("IPMI_SI",),
        kernel_modules=("ipmi_si",),
        qemu_devices=("ipmi-bmc-sim,id=bmc", "isa-ipmi-kcs,bmc=bmc"),
    ),
    ("register_mtd_user", "register_mtd_blktrans", "get_mtd_device"): StandIn(
        "", "mtd", "flash chip", needs=("MTD_MTDRAM",), kernel_modules=("mtdram",)
    ),
    ("snd_register_oss_device",): StandIn(
        "", "sound", "sound card", needs=("SND_DUMMY",), kernel_modules=("snd_dummy",)
    ),
}
# The types that scsi_debug can be, beside a disk.
_SCSI_TYPES = {0x01: "tape drive", 0x05: "CD drive", 0x08: "media changer", 0x0D: "enclosure"}


def _scsi_devices(module: ModuleFile) -> Iterator[StandIn]:
    for number, name in _SCSI_TYPES.items():
        if f"scsi:t-{number:#04x}*" in module.aliases:
            yield StandIn(
                module.name,
                "scsi",
                f"SCSI {name}",
                needs=("SCSI_DEBUG",),
                kernel_modules=(f"scsi_debug ptype={number} delay=0",),
                set_up=devices.awaiting("/sys/class/scsi_device/*", 1),
            )


def candidates(module: ModuleFile, kernel: Kernel) -> Iterator[StandIn]:
    imports = {each.name for each in elf.symbols_of(module.path) if each.section == _UNDEFINED}
    yield from _scsi_devices(module)
    for names, stand_in in _BY_IMPORTS.items():
        if imports.intersection(names):
            yield replace(stand_in, module=module.name)
    yield from surroundings.candidates(module, imports, kernel)
    yield from plug_ins.candidates(module, imports, kernel)
    for link in filter(None, map(_LINK_ALIAS.fullmatch, module.aliases)):
        set_up = f"ip link add smaplab0 type {link[1]} || true"  # some kinds need more words
        what = f"a link of the kind {link[1]}, if one could be made"
        yield StandIn(module.name, "link", what, set_up=set_up, is_hardware=False)
