from dataclasses import replace
from statistics import geometric_mean

import pytest

from smaplab.bench.workloads import files
from smaplab.build.instrument import Placement
from smaplab.counting import counter, kernels

FLAGS = "flag_ops_per_op"
OPERATIONS = ("create", "open-close", "stat", "read", "write", "rename", "unlink", "list")
FILE_CASES = [f"{name} {operation}" for name in ("tmpfs", "ext4") for operation in OPERATIONS]


def total(run, variant, metric):
    return sum(run.figure(case, variant, metric) for case in FILE_CASES)


def test_every_case_runs_on_the_uninstrumented_kernel(bench):
    run = bench("fs", "--variant", "off")
    assert set(run.cases) == {*FILE_CASES, "pipe", "socket", "fork"}
    for case in run.cases:
        assert run.figure(case, "off", "clac_per_op") == 0
        for metric in ("instructions_per_op", "text_bytes", "ns_per_op"):
            assert run.figure(case, "off", metric) > 0
    # The entry to the kernel, the name's copy in and the result's copy out.
    assert run.figure("tmpfs stat", "off", FLAGS) == 3
    means = run.result["tables"][0]["rows"]
    assert [row["case"] for row in means] == ["tmpfs", "ext4"]
    ext4 = [run.figure(f"ext4 {name}", "off", "instructions_per_op") for name in OPERATIONS]
    assert means[1]["cells"]["off"]["median"] == pytest.approx(geometric_mean(ext4))
    assert "about 23%" not in run.text  # A bare "23%" can be the interval of a time.


@pytest.mark.slow
def test_minix_passes_its_workload_opted_in(bench):
    run = bench("minix")
    assert len(run.cases) == len(OPERATIONS)
    assert run.figure("minix create", "lean", "clac_per_op") > 0
    for case in run.cases:
        off, lean, paper = (run.figure(case, name, FLAGS) for name in ("off", "lean", "paper"))
        assert off <= lean <= paper


@pytest.mark.slow
@pytest.mark.timeout(4 * 3600)
def test_lean_costs_less_than_paper_on_the_whole_kernel(bench):
    run = bench("fs", "--profile")
    for case in run.cases:
        off, lean, paper = (run.figure(case, name, FLAGS) for name in ("off", "lean", "paper"))
        assert off < lean <= paper
        assert run.figure(case, "paper", "clac_per_op") == 0
        assert run.figure(case, "lean", "clac_per_op") == 0
    added = f"added_{FLAGS}"
    assert total(run, "lean", added) < total(run, "paper", added) / 20
    assert total(run, "lean", "instructions_per_op") <= total(run, "paper", "instructions_per_op")
    lean, paper = (run.figure("vmlinux", name, "added_text_bytes") for name in ("lean", "paper"))
    assert 0 < lean < paper / 2
    profile = run.result["profiles"][1]
    assert profile["flips"] == pytest.approx(total(run, "lean", added), rel=0.1)
    assert profile["dispatched_without_flip"] > 0.8 * profile["dispatched"]


@pytest.mark.slow
@pytest.mark.timeout(4 * 3600)
def test_the_lean_kernel_runs_with_retpolines_and_call_depth_tracking():
    plain = files.guest(kernels.instrumented(Placement.LEAN), "lean", ("tmpfs", "ext4"))
    options = (*plain.boot_options, "spectre_v2=retpoline", "retbleed=stuff,force")
    _, before = counter.count(plain)
    _, after = counter.count(replace(plain, boot_options=options))
    assert len(after) == len(before) > 0
    # A retpoline ends in a return.
    assert sum(c.indirect_branches for c in after) < sum(c.indirect_branches for c in before) / 10
