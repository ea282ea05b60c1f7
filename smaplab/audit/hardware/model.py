"""What a stand-in is made of."""

from dataclasses import dataclass

from smaplab.vm.model import HostFile, Load


@dataclass(frozen=True)
class StandIn:
    module: str  # the driver's
    bus: str
    description: str
    # A pattern, under the bus's devices. None where no probe takes the device for its own.
    in_sysfs: str | None = None
    needs: tuple[str, ...] = ()  # options of the kernel's
    helper: tuple[str, str] | None = None  # one of our modules, and its parameters
    memory_slot: int | None = None
    kernel_modules: tuple[str, ...] = ()  # each name may have parameters after it
    set_up: str = ":"  # a shell line
    qemu_devices: tuple[str, ...] = ()  # as --device takes them
    plug_ins: tuple[Load, ...] = ()
    files: tuple[HostFile, ...] = ()
    is_hardware: bool = True  # and not only something that the kernel always has to offer

    @property
    def title(self) -> str:
        return f"a stand-in {self.description}" if self.is_hardware else self.description

    @property
    def steerable_at(self) -> str:
        """Its folder in sysfs, if the logger can answer for it."""
        return (
            f"/sys/bus/{self.bus}/devices/{self.in_sysfs}" if self.helper and self.in_sysfs else ""
        )


@dataclass(frozen=True)
class StandIns:
    stand_ins: tuple[StandIn, ...] = ()
    notes: tuple[str, ...] = ()
    audited: frozenset[str] = frozenset()  # the driver's modules
    unserved: tuple[str, ...] = ()  # those of them that are for hardware, and got no stand-in
    defers_probe: bool = False  # until the explorer can answer for the hardware

    @property
    def steerable_at(self) -> str:
        return next(filter(None, (each.steerable_at for each in self.stand_ins)), "")

    def steers(self, stand_in: StandIn) -> bool:
        """The explorer offers only one of them to its driver anew."""
        return bool(self.steerable_at) and stand_in.steerable_at == self.steerable_at

    @property
    def hardware(self) -> str:
        return ", ".join(each.description for each in self.stand_ins if each.is_hardware)
