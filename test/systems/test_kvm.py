"""KVM, inside an emulated guest that has a /dev/kvm of its own. This machine's is never opened."""

import json
import sys
from pathlib import Path

import pytest
from support import ROOT, SMAP, smaplab

from smaplab.host import cache
from smaplab.kernel import stock
from smaplab.vm import modules, runner
from smaplab.vm.model import Accelerator, Guest
from smaplab.vm.streams import Streams

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MEMO = ROOT / "examples/faulty-driver"
BOTH_BUGS = "echo hi > /dev/memo; cat /dev/memo"
RESULT = "/run/result.json"
# The inner kernel of most tests, because it boots faster in there than Debian's.
LAB = "--kernel=lab"
# QEMU's VMRUN can overwrite the notice of a timer interrupt that arrives at the same moment.
# A one-shot timer is then never set again, and the outer guest stops. A periodic one fires again.
PERIODIC_TIMER = ("nohz=off", "highres=off")


def in_emulated_host(*command, status, boot_options=()):
    kernel = stock.get("6.12")
    outer = Guest(
        kernel,
        tuple(map(str, (HERE / "in-emulated-host", cache.root(), RESULT, *command))),
        modules.load_order(kernel, [], kernel_modules=["kvm-amd"]),
        share_host=True,
        boot_options=(*PERIODIC_TIMER, *boot_options),
        timeout=3000,
        memory_mib=4096,
        # QEMU's VMRUN leaves an injected interrupt pending, and delivers it again when it switches
        # between two emulated CPUs. The inner kernel then waits for a lock that it holds itself.
        cpus=1,
        accelerator=Accelerator.TCG,
    )
    output, said = bytearray(), bytearray()
    outcome = runner.run(outer, Streams(output.extend, said.extend))
    assert outcome.status == status, f"{outcome.explanation}\n{said.decode()}"
    return json.loads(output), said.decode()


def nested(words, *arguments, status, accelerator="kvm", **outer):
    """With --accel auto. A first run outside builds everything, which is slow in there."""
    smaplab(*words.split(), *arguments, status=status)
    command = [SMAP, *words.split(), f"--json={RESULT}", *arguments]
    result, said = in_emulated_host(*command, status=status, **outer)
    assert (result["run"]["accelerator"], result["run"]["emulated_host"]) == (accelerator, True)
    return result, said


def lines(result):
    return sorted(finding["line"] for finding in result["findings"])


def off_checks(result):
    return [note for note in result["notes"] if "is off" in note or "self-check" in note]


@pytest.mark.parametrize(
    ("kernel", "rearm"), [("lab", "step"), ("lab", "clac"), ("6.1", "step"), ("6.12", "step")]
)
def test_an_audit_finds_its_lines(kernel, rearm):
    options = [f"--kernel={kernel}", f"--rearm={rearm}"]
    result, _ = nested("audit", MEMO, *options, "--", "sh", "-c", BOTH_BUGS, status=1)
    assert (lines(result), result["rearm"], off_checks(result)) == ([16, 29], rearm, [])


def test_exploring_finds_them_too():
    result, _ = nested("audit", MEMO, LAB, "--explore=20", status=1)
    assert lines(result) == [16, 29]


def test_two_cpus_lose_no_hit():
    one = "for i in $(seq 200); do printf 1 > /dev/memo; done"
    both = f"taskset 1 sh -c '{one}' & taskset 2 sh -c '{one}' && wait $!"
    result, _ = nested("audit", MEMO, LAB, "--cpus=2", "--", "sh", "-c", both, status=1)
    assert [finding["hits"] for finding in result["findings"]] == [400]


@pytest.mark.parametrize(
    ("ending", "status", "reason"),
    [("echo c > /proc/sysrq-trigger", 4, "crashed"), ("sleep 1000", 5, "timed out")],
)
def test_findings_outlast_a_bad_ending(ending, status, reason):
    command = ["sh", "-c", f"{BOTH_BUGS}; {ending}"]
    result, _ = nested("audit", MEMO, LAB, "--timeout=30", "--", *command, status=status)
    assert lines(result) == [16, 29]
    assert reason in result["problems"][0]["reason"]


def test_a_benchmarks_times_are_not_called_measured():
    result, said = nested("bench syscall", "--quick", status=0)
    assert {row["basis"] for row in result["results"] if row["metric"] == "ns_per_op"} == {
        "emulated"
    }
    assert "no time here is a hardware figure" in " ".join(said.split())


def test_residue_keeps_its_deadline():
    options = ["--policy=none", "--policy=deadline", "--deadline=5", "--at=0", "--at=15"]
    result, said = nested("residue", *options, "--", "true", status=1)
    counts = {(s["policy"], s["seconds"]): s["count"] for s in result["residue"]["searches"]}
    assert counts["none", 15] > 0 and counts["deadline", 0] > 0
    assert counts["deadline", 15] == 0
    assert "no time is a hardware figure" in said


def test_a_pause_does_not_count_on_the_pausable_clock():
    program = [sys.executable, HERE / "paused_clock.py", "kvm", RESULT]
    gaps, _ = in_emulated_host(*program, status=0)
    assert gaps["pausable"] < gaps["pause"] / 2 < gaps["usual"]


def test_auto_falls_back_where_the_cpu_has_no_smap():
    outer = {"boot_options": ("clearcpuid=smap",)}
    arguments = [MEMO, LAB, "--", "sh", "-c", BOTH_BUGS]
    result, said = nested("audit", *arguments, status=1, accelerator="tcg", **outer)
    assert "software emulation in place of KVM, because this CPU has no SMAP" in said
    assert lines(result) == [16, 29]
