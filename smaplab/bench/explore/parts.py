"""Runs the parts that were asked for, as one result."""

from collections.abc import Callable, Sequence

from smaplab.bench.explore import faults, jobs, probing, safety, scanning, sites, speed, waiting
from smaplab.bench.explore.bench import Bench
from smaplab.host import progress
from smaplab.measure import document
from smaplab.measure.model import Table
from smaplab.measure.result import BenchResult
from smaplab.vm import runner

PARTS: dict[str, tuple[Callable[[Bench], None], list[Table]]] = {
    "faults": (faults.run, faults.TABLES),
    "safety": (safety.run, safety.TABLES),
    "sites": (sites.run, [*sites.TABLES, *sites.EXIT_TABLES]),
    "trinity": (sites.run_trinity, sites.TABLES),
    "speed": (speed.run, speed.TABLES),
    "checks": (speed.run_real, speed.REAL_TABLES),
    "jobs": (jobs.run, jobs.TABLES),
    "probe": (probing.run, probing.TABLES),
    "waiting": (waiting.run, waiting.TABLES),
    "memory": (speed.run_long, speed.MEMORY_TABLES),
    "scan": (scanning.run, scanning.TABLES),
}


def run(bench: Bench, wanted: Sequence[str]) -> BenchResult:
    tables: list[Table] = []
    for name, (measure, own_tables) in PARTS.items():
        if name in wanted or not wanted:
            with progress.step(f"Measuring {name}"):
                measure(bench)
            tables += [table for table in own_tables if table not in tables]
    notes = ["What is found in a given time depends on the machine's speed.", *bench.notes]
    info = runner.describe_run(bench.kernel, bench.accelerator)
    return document.summarise("explore", info, bench.samples, tables, notes)
