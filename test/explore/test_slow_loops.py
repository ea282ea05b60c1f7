"""A loop that tracing has only slowed is no hang."""

from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from support import read_json, smaplab

from smaplab import results
from smaplab.audit.driver.places import Frame, Site
from smaplab.audit.explore import slow_loops
from smaplab.audit.kinds.finding import Sighting
from smaplab.audit.kinds.hang import Hang
from smaplab.audit.results.result import AuditResult

OPEN = {"operation": "open", "arguments": [0, 0, 0, 0]}
CONFIRMED = {"trigger": {"conditions": "", "program": [OPEN]}}


@pytest.mark.parametrize(
    ("changes", "ends_untraced", "is_kept"),
    [
        ({}, False, False),
        ({"is_spinning": False}, True, True),
        (CONFIRMED, False, True),
        (CONFIRMED, True, False),
        ({"trigger": {"conditions": "", "program": []}}, True, True),
        (CONFIRMED | {"needs": "failed-allocation"}, True, True),
    ],
)
def test_a_busy_loop_is_a_hang_only_if_it_comes_again(changes, ends_untraced, is_kept):
    fields = {"kind": "hang", "access": "call", "function": "tick", "file": "a.c", "line": 3}
    fields |= {"is_spinning": True, "hits": 1, "stack": [], "syscalls": [], **changes}
    hang = msgspec.convert(fields, Hang)
    given = AuditResult(run=results.describe_run(), findings=[hang], entry_points=[])
    judged = slow_loops.as_notes(given, lambda program: ends_untraced)
    assert (judged.findings, judged.unseen is True) == ([hang] * is_kept, not is_kept)


@pytest.mark.parametrize(
    ("samples", "is_spinning"),
    [
        (["fill open", "fill open"], True),
        (["fill open", "schedule do_exit"], True),
        (["fill open", "schedule open"], True),
        (["schedule open", "schedule open"], False),
        (["schedule open", "open"], False),
    ],
)
def test_a_loop_that_ends_while_it_is_sampled_is_not_taken_for_a_wait(samples, is_spinning):
    def stack(sample):
        return [Frame(function=name, in_driver=name in ("fill", "open")) for name in sample.split()]

    describer = SimpleNamespace(
        stack=stack,
        sighting=lambda _: Sighting(function="open", hits=1, stack=stack(samples[0])),
        site_of=lambda frames: Site(function=frames[0].function),
        graph=SimpleNamespace(loop_around=lambda *_: None),
    )
    assert Hang.from_record(SimpleNamespace(samples=samples), describer).is_spinning == is_spinning


@pytest.mark.slow
def test_a_long_loop_makes_the_audit_incomplete(tmp_path):
    options = ["--explore", "2", "--json", tmp_path / "a.json", "--reproducers", tmp_path]
    done = smaplab("audit", Path(__file__).with_name("patient"), *options, status=6)
    assert read_json(tmp_path / "a.json")["findings"] == []
    assert "is a loop that ends" in done.stdout
