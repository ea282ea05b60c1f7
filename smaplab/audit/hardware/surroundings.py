"""What a driver works on that is no hardware of its own: disks, links, tables and drivers."""

from collections.abc import Iterator, Set
from dataclasses import replace

from smaplab.audit.hardware import disks
from smaplab.audit.hardware.model import StandIn
from smaplab.build.module_file import ModuleFile
from smaplab.kernel.model import Kernel
from smaplab.vm import modules
from smaplab.vm.model import HostFile

_BLOCKS = "/smaplab/disk"
_IMAGE = "/smaplab/disk.img"  # the explorer puts it back after each mount
_TABLES = ("filter", "mangle", "raw", "nat")
_DISKS = StandIn(
    "",
    "disk",
    "two RAM disks, /dev/ram0 and /dev/ram1",
    needs=("BLK_DEV_RAM",),
    kernel_modules=(f"brd rd_nr=2 rd_size={disks.DISK_BYTES >> 10}",),
    is_hardware=False,
)
_BLANK_IMAGE = StandIn(
    "",
    "image",
    "a blank disk, /dev/loop0",
    needs=("BLK_DEV_LOOP",),
    kernel_modules=("loop",),
    set_up=f"truncate -s {disks.DISK_BYTES} {_IMAGE} && losetup /dev/loop0 {_IMAGE}",
    is_hardware=False,
)
_LINKS = StandIn(
    "",
    "ethernet",
    "a pair of Ethernet links, veth0 and veth1",
    needs=("VETH",),
    kernel_modules=("veth",),
    # IPv6 would greet its neighbours, at times that no seed decides.
    set_up="echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6; ip link add type veth && "
    "ip link set veth0 up && ip link set veth1 up; "
    "echo 0 > /proc/sys/net/ipv6/conf/default/disable_ipv6; :",
    is_hardware=False,
)
_FIREWALL = StandIn(
    "",
    "firewall",
    "the tables of iptables and ip6tables",
    needs=("IP_NF_FILTER", "IP_NF_MANGLE", "IP_NF_RAW", "IP_NF_NAT", "IP6_NF_MANGLE", "IP6_NF_NAT"),
    kernel_modules=(*(f"{ip}table_{t}" for ip in ("ip", "ip6") for t in _TABLES), "xt_tcpudp"),
    is_hardware=False,
)
_HID_DRIVER = StandIn(
    "",
    "hid-driver",
    "the kernel's driver for any HID device that it adds",
    needs=("HID_GENERIC",),
    kernel_modules=("hid_generic",),
    is_hardware=False,
)
_ALGORITHMS = (
    *("ecb", "cbc", "ctr", "xts", "ghash_generic", "gcm", "ccm", "cmac", "authenc", "des_generic"),
    *("chacha_generic", "poly1305_generic", "chacha20poly1305", "sha512_generic", "crc32c_generic"),
)
_ASKING_FOR_ALGORITHMS = {
    f"crypto_alloc_{kind}" for kind in ("skcipher", "sync_skcipher", "aead", "ahash", "shash")
}
_BY_IMPORTS = {
    ("hid_add_device",): _HID_DRIVER,
    ("dm_get_device", "blkdev_get_by_path", "bdev_file_open_by_path"): _DISKS,
    ("kill_block_super",): _BLANK_IMAGE,
    (
        *("dev_add_pack", "netdev_rx_handler_register", "dev_get_by_name", "__dev_get_by_name"),
        *("dev_get_by_index", "__dev_get_by_index"),
    ): _LINKS,
    (
        "xt_register_match",
        "xt_register_matches",
        "xt_register_target",
        "xt_register_targets",
    ): _FIREWALL,
}


def _formatted(module: ModuleFile) -> Iterator[StandIn]:
    types = [alias.removeprefix("fs-") for alias in module.aliases if alias.startswith("fs-")]
    for type_ in filter(disks.is_known, [module.name, *types]):
        writing = f"dd if=$run of={_IMAGE} bs={disks.BLOCK_BYTES} seek=$run conv=notrunc"
        filling = f"for run in *; do {writing} 2>/dev/null || exit; done"
        yield replace(
            _BLANK_IMAGE,
            description=f"an empty {type_} file system on /dev/loop0",
            files=(HostFile(disks.blocks_of(type_), _BLOCKS),),
            set_up=f"cd {_BLOCKS} && {filling} && {_BLANK_IMAGE.set_up}",
        )
        return


def _algorithms(kernel: Kernel) -> StandIn:
    present = tuple(name for name in _ALGORITHMS if modules.from_kernel(kernel, name))
    what = "the kernel's common ciphers, modes and hashes"
    return StandIn("", "crypto", what, kernel_modules=present, is_hardware=False)


def candidates(module: ModuleFile, imports: Set[str], kernel: Kernel) -> Iterator[StandIn]:
    found = [*_formatted(module)] if "register_filesystem" in imports else []
    found += [_algorithms(kernel)] if imports & _ASKING_FOR_ALGORITHMS else []
    found += [each for names, each in _BY_IMPORTS.items() if imports & set(names)]
    return (replace(each, module=module.name) for each in found)
