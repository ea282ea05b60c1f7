"""What the parts of the benchmark share."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from smaplab.audit import run
from smaplab.audit.explore import campaign
from smaplab.audit.explore.campaign import Campaign, Explored
from smaplab.audit.results.result import AuditResult
from smaplab.audit.run import Request
from smaplab.build import recipe as recipes
from smaplab.build.options import DriverOptions
from smaplab.build.recipe import Recipe
from smaplab.errors import SmaplabError
from smaplab.host import sources
from smaplab.kernel.model import Kernel
from smaplab.measure.model import Samples
from smaplab.vm.model import Accelerator, HostFile
from smaplab.vm.options import GuestOptions


@dataclass(frozen=True)
class Bench:
    kernel: Kernel
    accelerator: Accelerator
    quick: bool
    recipe: Recipe = field(default_factory=Recipe)  # for other people's drivers
    samples: Samples = field(default_factory=Samples)
    notes: list[str] = field(default_factory=list)

    @property
    def seeds(self) -> range:
        return range(1, 2 if self.quick else 6)

    @property
    def seconds(self) -> int:
        return 10 if self.quick else campaign.DEFAULT_SECONDS

    def recipe_for(self, folder: Path) -> Recipe:
        return recipes.OWN if folder.is_relative_to(sources.ROOT / "bench") else self.recipe

    def _request(self, folder: Path, recipe: Recipe | None = None) -> Request:
        drivers = DriverOptions(self.kernel.name, recipe=recipe or self.recipe_for(folder))
        return Request(folder, drivers, GuestOptions(accel=self.accelerator), stand_ins=False)

    def explore(
        self,
        folder: Path,
        seed: int,
        seconds: float | None = None,
        recipe: Recipe | None = None,
        calls: int = 0,
    ) -> Explored:
        plan = Campaign(seconds or self.seconds, seed, reproducer_folder=None, calls=calls)
        explored = run.run(replace(self._request(folder, recipe), exploring=plan))
        if explored.result.is_cut_short or explored.result.checks_off:
            raise SmaplabError(f"exploring {folder} failed: {explored.result.problems[0].reason}")
        return explored

    def explore_as_given(
        self, folder: Path, seed: int, seconds: float, set_up: tuple[str, ...] = (), jobs: int = 1
    ) -> Explored:
        """With the default stand-ins, and whatever comes of it."""
        plan = Campaign(seconds, seed, reproducer_folder=None, jobs=jobs)
        return run.run(
            replace(self._request(folder), exploring=plan, command=set_up, stand_ins=None)
        )

    def audit(
        self,
        folder: Path,
        command: tuple[str, ...],
        programs: tuple[str, ...] = (),
        files: tuple[HostFile, ...] = (),
    ) -> AuditResult:
        request = self._request(folder)
        guest = replace(request.guest, programs=programs, files=files)
        return run.run(replace(request, guest=guest, command=command)).result
