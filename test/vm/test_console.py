"""Which of the kernel's words say why a guest ended."""

import pytest

from smaplab.vm import console

SURVIVED = "BUG: scheduling while atomic: explorer/206/0x00000202"


@pytest.mark.parametrize(
    "fatal",
    [
        "BUG: kernel NULL pointer dereference, address: 0000000000000056",
        "BUG: unable to handle page fault for address: ffff888100000000",
        "BUG: TASK stack guard page was hit at 00000000deadbeef",
        "divide error: 0000 [#1] PREEMPT SMP NOPTI",
        "kernel BUG at mm/rmap.c:1023!",
    ],
)
def test_a_crash_is_not_put_down_to_an_earlier_bug_that_the_kernel_survived(fatal):
    log = f"$ qemu\n[ 8.5] {SURVIVED}\n[19.0] {fatal}\n[19.1] Kernel panic - not syncing\n"
    assert console.crash(log).strip() == fatal


def test_such_a_bug_is_given_where_nothing_else_was_said():
    assert console.crash(f"$ qemu\n[ 8.5] {SURVIVED}\n").strip() == SURVIVED
