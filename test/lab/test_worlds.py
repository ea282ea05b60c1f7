"""The lab kernel's two worlds, and opted-in code in the legacy one."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT, read_json, smaplab

from smaplab.host import toolchain

MODULES = Path(__file__).with_name("modules")
EXAMPLE = ROOT / "examples/legacy-world"
CONTEXTS = [
    *["system-call", "sleep", "preemption", "page-fault", "kernel-thread", "work-queue"],
    *["softirq", "interrupt", "breakpoint", "optimised-kprobe"],
]
AFTER_ACCESSORS = {
    number
    for number, line in enumerate((MODULES / "after_accessors.c").read_text().splitlines(), 1)
    if line.startswith("\tAFTER(")
}
PREEMPTIBLE = ["--boot-option", "preempt=full", "--boot-option", "panic_on_warn=1"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder of modules for each mode, and a 32-bit program."""
    out = tmp_path_factory.mktemp("built")
    for source, modes in (
        (MODULES, ["off", "enforce"]),
        (EXAMPLE / "direct", ["off", "enforce", "all-stac"]),
        (EXAMPLE / "ported", ["enforce"]),
    ):
        for mode in modes:
            smaplab(
                "build", source, "--kernel", "lab", "--mode", mode, "--out", out / mode, status=0
            )
    freestanding = ["-m32", "-O1", "-static", "-nostdlib", "-ffreestanding", "-fno-pic"]
    source = MODULES.with_name("write32.c")
    subprocess.run([toolchain.CLANG, *freestanding, source, "-o", out / "write32"], check=True)
    return out


def boot(built, world, steps, *options):
    """Run each step's script in one boot. Gives the run, and what each step printed."""
    script = "".join(f"echo '== {name}'\n{step}\n" for name, step in steps.items())
    done = smaplab(
        *["run", "--kernel", "lab", "--world", world, "--file", f"{built}:/m", *PREEMPTIBLE],
        *[*options, "--", "sh", "-c", f"exec 2>&1; cd /m\n{script}"],
    )
    return done, dict(re.findall(r"== (.*)\n((?:(?!==).*\n)*)", done.stdout))


def try_direct(mode, writer="echo y"):
    return f"insmod {mode}/direct.ko && {writer} > /proc/direct && echo works; rmmod direct"


def report(module):
    return f"insmod off/{module}.ko && dd if=/proc/{module} 2>/dev/null"


def calls_between(middle):
    """Two readers on each CPU, so that they preempt each other."""
    return f"""
        insmod off/lower.ko; insmod {middle}/middle.ko; insmod off/upper.ko
        for cpus in 1 1 2 2; do taskset $cpus dd if=/proc/upper 2>/dev/null & done; wait
        rmmod upper middle lower"""


def tallies(text):
    pattern = r"cpu (\d) legacy (\d+) wrong (\d+) opted-in (\d+) wrong (\d+)"
    return [tuple(map(int, numbers)) for numbers in re.findall(pattern, text)]


@pytest.fixture(scope="module")
def legacy(built):
    steps = {
        "world": "cat /sys/module/smaplab/parameters/world",
        "contexts": report("contexts"),
        "after accessors": report("after_accessors"),
        "calls": calls_between("enforce"),
        "calls, not opted in": calls_between("off"),
        "uninstrumented": try_direct("off"),
        "32-bit": try_direct("off", "./write32"),
        "all-stac": try_direct("all-stac"),
        "ported": "echo y > /proc/ported && echo works",
        "enforce": try_direct("enforce"),
    }
    return boot(built, "legacy", steps, "--module", built / "enforce/ported.ko")


@pytest.fixture(scope="module")
def protected(built):
    steps = {
        "world": "cat /sys/module/smaplab/parameters/world",
        "contexts": report("contexts"),
        "refusals": "insmod enforce/direct.ko; insmod all-stac/direct.ko; dmesg | tail; ls /proc",
        "ported": "echo y > /proc/ported && echo works",
        "uninstrumented": try_direct("off"),
    }
    return boot(built, "protected", steps, "--module", EXAMPLE / "ported")


def assert_faulted_in_direct(done):
    assert done.returncode == 125
    assert "RIP: 0010:direct_write" in done.stderr


def test_the_boot_option_picks_the_world(legacy, protected):
    assert (legacy[1]["world"], protected[1]["world"]) == ("legacy\n", "protected\n")


def test_ac_is_set_in_every_legacy_context_and_clear_in_every_protected_one(legacy, protected):
    assert legacy[1]["contexts"].splitlines() == [f"{context} 1" for context in CONTEXTS]
    assert protected[1]["contexts"].splitlines() == [f"{context} 0" for context in CONTEXTS]


def test_only_the_enforce_build_faults_in_the_legacy_world(legacy):
    done, printed = legacy
    assert [printed[name] for name in ("uninstrumented", "all-stac", "ported")] == ["works\n"] * 3
    assert printed["enforce"] == ""
    assert_faulted_in_direct(done)


def test_a_32_bit_system_call_enters_the_legacy_world_with_ac_set(legacy):
    assert legacy[1]["32-bit"] == "works\n"


def test_accessors_alone_are_enough_in_the_protected_world(protected):
    done, printed = protected
    assert (printed["ported"], printed["uninstrumented"]) == ("works\n", "")
    assert_faulted_in_direct(done)


def test_the_protected_world_refuses_builds_for_the_legacy_one(protected):
    refusals = protected[1]["refusals"]
    assert refusals.count("can't insert") == 2
    assert "direct: built for the legacy world" in refusals
    assert "direct" not in refusals.splitlines()


def test_legacy_code_has_access_after_each_accessor(legacy):
    assert legacy[1]["after accessors"] == "survived\n"


def test_ac_is_right_on_both_sides_of_calls_under_preemption(legacy):
    readers = tallies(legacy[1]["calls"])
    assert sorted(cpu for cpu, *_ in readers) == [0, 0, 1, 1]
    for _, legacy_checks, legacy_wrong, opted_checks, opted_wrong in readers:
        assert min(legacy_checks, opted_checks) > 0
        assert (legacy_wrong, opted_wrong) == (0, 0)


def test_without_opting_in_ac_is_never_clear(legacy):
    readers = tallies(legacy[1]["calls, not opted in"])
    assert len(readers) == 4
    assert all(checks == wrong > 0 for *_, checks, wrong in readers)


@pytest.mark.parametrize("how", ["enforce", "step", "clac"])
def test_opted_in_code_faults_after_each_accessor_and_legacy_code_never(built, tmp_path, how):
    """The logger survives each fault. It watches an enforce build, and an audit build both ways."""
    if how == "enforce":
        subject = [built / "enforce/after_accessors.ko"]
    else:
        subject = [MODULES, "--target", "after_accessors.ko", "--rearm", how]
    smaplab(
        *["audit", *subject, "--world", "legacy", "--json", tmp_path / "audit.json"],
        *["--module", built / "off/direct.ko", "--", "sh", "-c"],
        "echo y > /proc/direct && grep survived /proc/after_accessors && echo y > /proc/direct",
        status=1,
    )
    findings = read_json(tmp_path / "audit.json")["findings"]
    assert {Path(item["file"]).name for item in findings} == {"after_accessors.c"}
    direct = (item for item in findings if item["kind"] == "direct-access")
    found = sorted((item["line"], item["hits"]) for item in direct)
    assert found == [(line, 1) for line in sorted(AFTER_ACCESSORS)]
