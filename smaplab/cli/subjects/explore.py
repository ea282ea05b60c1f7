import click

from smaplab.cli.base import one_of
from smaplab.cli.bench_output import bench_options
from smaplab.cli.confinement_options import ConfinementOptions, confinement_options
from smaplab.cli.guest_options import accel_option
from smaplab.kernel import choose
from smaplab.kernel.model import World
from smaplab.measure.result import BenchResult
from smaplab.vm import accelerator

# Named here too, so that --help need not import them.
PARTS = (
    *("faults", "safety", "sites", "trinity", "speed"),
    *("checks", "jobs", "probe", "waiting", "memory", "scan"),
)


@click.command("explore")
@click.option("--kernel", metavar="K", help="As for `smaplab audit`. The drivers build for 6.1.")
@click.option(
    "--only",
    type=one_of(PARTS),
    multiple=True,
    help="Run only this part. Repeatable.",
)
@accel_option
@confinement_options
@bench_options
def command(
    kernel: str | None,
    only: tuple[str, ...],
    accel: str,
    confinement: ConfinementOptions,
    quick: bool,
) -> BenchResult:
    """What exploring and scanning find with no test, beside trinity and sparse."""
    from smaplab.bench.explore import parts
    from smaplab.bench.explore.bench import Bench

    chosen = choose.get(kernel, World.PROTECTED)
    bench = Bench(chosen, accelerator.choose(accel, chosen), quick, confinement.recipe)
    return parts.run(bench, only)
