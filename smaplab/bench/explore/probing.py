"""How many PCI drivers take their stand-in, once exploring answers for it."""

from smaplab.bench.explore.bench import Bench
from smaplab.build import in_tree
from smaplab.measure.model import Basis, Reading, Summary, Table
from smaplab.wording import plural

# Drawn at random from the 481 of Debian's 6.1 that name a PCI vendor and are under 200 kB.
DRIVERS = (
    *("pata_it821x", "ipmi_si", "peak_pci", "addi_apci_1500", "snd-ymfpci"),
    *("fm801-gp", "via686a", "addi_apci_1516", "ufshcd-pci", "lanai"),
)
TABLES = [Table("PCI drivers that get past their probe", "drivers", summary=Summary.SUM)]


def run(bench: Bench) -> None:
    for name in DRIVERS[: 2 if bench.quick else None]:
        folder = in_tree.folder(name, bench.kernel)
        answers = bench.explore_as_given(folder, bench.seeds[0], bench.seconds).probe_answers
        bench.samples.add(
            [Reading(name, "explored", "drivers", answers is not None, Basis.COUNTED)]
        )
        if answers:
            bench.notes.append(f"{name} took {plural(answers, 'answer')}.")
