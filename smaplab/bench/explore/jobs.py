"""What a second guest adds to an exploration of the same length."""

from itertools import product

from smaplab.bench.explore.bench import Bench
from smaplab.build import in_tree
from smaplab.errors import SmaplabError
from smaplab.measure.model import Basis, Reading, Table
from smaplab.wording import plural

TABLES = [
    Table("System calls, by the number of guests", "calls_per_s", baseline="1 job"),
    Table("Lines that ran, by the number of guests", "lines", baseline="1 job"),
]

_DRIVERS = ("tun", "fuse")
_SECONDS = 10


def run(bench: Bench) -> None:
    basis = Basis.of_time(bench.accelerator)
    for name, seed, jobs in product(_DRIVERS, bench.seeds, (1, 2)):
        folder = in_tree.folder(name, bench.kernel)
        result = bench.explore_as_given(folder, seed, _SECONDS, jobs=jobs).result
        if not (summary := result.exploration) or result.is_cut_short:
            raise SmaplabError(f"exploring {name} failed: see {result.console_log}")
        lines = sum(len(file.ran) for file in result.shaded_files or ())
        variant = plural(jobs, "job")
        bench.samples.add(
            [
                Reading(name, variant, "calls_per_s", summary.calls / summary.seconds, basis),
                Reading(name, variant, "lines", lines, basis),
            ]
        )
