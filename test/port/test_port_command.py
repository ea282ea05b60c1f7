"""`smaplab port` with its checks. The demo's test runs it too."""

import shutil
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest
from support import ROOT, marked_line, read_json, smaplab

from smaplab.audit.explore.campaign import Campaign
from smaplab.audit.kinds.direct_access import DirectAccess
from smaplab.audit.run import Request
from smaplab.errors import Status
from smaplab.port import run
from smaplab.port.rewrite import accessors
from smaplab.port.rewrite.failures import Failures
from smaplab.vm.options import GuestOptions

FIXES = Path(__file__).with_name("fixes")
MEMO = ROOT / "examples/faulty-driver"


def test_it_refuses_to_write_over_a_source(tmp_path):
    folder = shutil.copytree(MEMO, tmp_path / "memo")
    assert "never changes" in smaplab("port", folder, "--out", folder / "memo.c", status=2).stderr
    assert (folder / "memo.c").read_bytes() == (MEMO / "memo.c").read_bytes()


@pytest.mark.slow
def test_other_findings_are_fixed_and_a_site_that_is_left_is_status_1(tmp_path):
    folder = shutil.copytree(FIXES, tmp_path / "fixes")
    done = smaplab("port", folder, "--json", tmp_path / "port.json", status=1)
    assert (folder / "fixes.c").read_bytes() == (FIXES / "fixes.c").read_bytes()
    result = read_json(tmp_path / "port.json")
    (left,) = result["left"]
    assert (left["line"], left["function"]) == (
        marked_line(FIXES / "fixes.c", "left"),
        "fixes_ioctl",
    )
    assert "atomic" in left["reason"]
    assert [each["outcome"] for each in result["checks"]] == ["passed"] * 3
    subprocess.run(["patch", "-p1"], input=done.stdout, text=True, cwd=folder, check=True)
    text = (folder / "fixes.c").read_text()
    for fix in ("memset(&reply, 0, sizeof(reply));", "= kzalloc(", "return put_user("):
        assert fix in text
    assert result["findings"] == []


@pytest.mark.parametrize("unmapped", [False, True])
def test_an_access_that_only_the_second_audit_sees_is_left(unmapped):
    access = Mock(DirectAccess, file="a.c", line=9, function="f", unmapped=unmapped)
    report, patch = Mock(), Mock(origin_of=lambda file, line: (line - 2, False))
    report.audit.result.findings = [access]
    (left,) = run._still_direct(Mock(sites=[]), patch, report)
    assert (left.file, left.line) == ("a.c", 7)


@pytest.mark.slow
def test_a_wild_pointer_is_left_and_a_callers_is_ported(tmp_path):
    driver = ROOT / "test/audit/mishaps"
    options = ["--param=how=spoiled", "--explore=2", "--json", tmp_path / "port.json"]
    smaplab("port", driver, *options, status=1)
    result = read_json(tmp_path / "port.json")
    assert [each["line"] for each in result["ported"]] == [
        marked_line(driver / "mishaps.c", "direct")
    ]
    (left,) = result["left"]
    assert left["line"] == marked_line(driver / "mishaps.c", "spoiled")
    assert "wild" in left["reason"]


@pytest.mark.slow
def test_a_wrong_edit_is_withdrawn(monkeypatch):
    def half(_, user, kernel, length):
        call = f"copy_to_user({user.code}, {kernel}, ({length}) / 2)"
        return accessors.Attempt(call, accessors.Fails.NONZERO)

    monkeypatch.setattr(accessors.Linux, "copy_out", half)
    done = run.run(
        Request(MEMO, guest=GuestOptions(accel="tcg"), exploring=Campaign(3, 0, None)), None
    )
    assert done.result.status == Status.FINDINGS
    assert [each.function for each in done.result.ported] == ["memo_write"]
    (left,) = done.result.left
    assert "writes other bytes" in left.reason
    assert b"copy_to_user" not in done.patch


@pytest.mark.slow
def test_a_way_out_that_keeps_a_lock_is_withdrawn(monkeypatch):
    monkeypatch.setattr(Failures, "_as_written", lambda *_: "barrier();")
    request = Request(MEMO, guest=GuestOptions(accel="tcg"), exploring=Campaign(3, 0, None))
    done = run.run(request, None)
    assert (done.result.status, done.patch) == (Status.FINDINGS, b"")
    assert ["still held" in each.reason for each in done.result.left] == [True, True]
