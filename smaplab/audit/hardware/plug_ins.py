"""The kernel's modules that a driver would ask modprobe for, which a guest does not have."""

from collections.abc import Iterator, Set
from dataclasses import replace

from smaplab.audit.hardware import by_id
from smaplab.audit.hardware.model import StandIn
from smaplab.build import in_tree, module_file
from smaplab.build.module_file import ModuleFile
from smaplab.kernel.model import Kernel
from smaplab.vm import modules
from smaplab.vm.model import Load

# netfilter's core asks for a table on behalf of the module that has the socket options.
_ASKING = {"__request_module", "nf_register_sockopt"}
_MOST = 5  # with more, a reload does not fit in a program


def _plug_ins(name: str, kernel: Kernel) -> Iterator[Load]:
    """Each needs nothing but the driver, serves no hardware, and is needed by no other module."""
    needs = in_tree.dependencies(kernel)
    needed = set().union(*needs.values())
    for other, its_needs in needs.items():
        if name in its_needs and its_needs <= {name, *needs[name]} and other not in needed:
            for load in (modules.from_kernel(kernel, other) or [])[-1:]:
                if not by_id.hardware_aliases(module_file.read(load.path)):
                    yield replace(load, optional=True, is_plug_in=True)


def candidates(module: ModuleFile, imports: Set[str], kernel: Kernel) -> Iterator[StandIn]:
    found = _plug_ins(module.name, kernel) if imports & _ASKING else ()
    if loads := tuple(sorted(found, key=lambda load: load.path.stat().st_size)[:_MOST]):
        what = f"the kernel's plug-ins for it, {', '.join(sorted(load.name for load in loads))}"
        yield StandIn(module.name, "plug-ins", what, plug_ins=loads, is_hardware=False)
