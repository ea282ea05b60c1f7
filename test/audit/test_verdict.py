"""An audit says "Clean" only when every line ran and every check was on."""

import re
from pathlib import Path

import pytest
from support import read_json, smaplab

from smaplab.audit.kinds.kernel_warning import headline

DRIVER = Path(__file__).with_name("verdict")


def line_of(file, mark):
    lines = (DRIVER / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def audit(output, module, script, *options):
    options = ["--kernel", "lab", "--load", module, "--json", output, *options]
    done = smaplab("audit", DRIVER, *options, "--", "sh", "-ec", script)
    return done.returncode, done.stdout, read_json(output)


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """The result files of two audits, each of which runs one of the two sites."""
    files = [tmp_path_factory.mktemp("half") / "audit.json" for _ in range(2)]
    first = audit(files[0], "verdict", "printf x > /dev/verdict")
    second = audit(files[1], "verdict", "printf xy > /dev/verdict", "--min-reach", "51")
    return files, first, second


def test_a_site_that_never_ran_is_named_though_its_entry_point_did(halves):
    _, (status, text, result), _ = halves
    assert status == 0
    assert text.startswith("1 of 2 user sites ran. No findings, but not all of the driver ran")
    assert re.search(r"\d+ of \d+ lines ran \(\d+%\)", text.splitlines()[0])
    assert text.splitlines()[1].startswith("Not looked for: ")
    assert f"verdict_write  verdict.c:{line_of('verdict.c', 'more bytes')}" in text
    assert "Clean" not in text
    assert [entry["reached"] for entry in result["entry_points"]] == [True, True]
    assert {(site["line"], site["reached"]) for site in result["user_sites"]} == {
        (line_of("verdict.c", "one byte"), True),
        (line_of("verdict.c", "more bytes"), False),
    }
    assert "never loaded, and so not counted: hidden, init_only, own_heap, unfollowed" in text


def test_min_reach_lets_a_job_insist(halves):
    files, _, (status, text, _) = halves
    assert status == 6
    assert "--min-reach asks for 51% of the user sites, and 1 of 2 ran" in text
    smaplab("report", files[0], "--check", "--min-reach", "50%", status=0)
    smaplab("report", files[0], "--check", "--min-reach", "100", status=6)
    assert "0 to 100" in smaplab("report", files[0], "--min-reach", "nan", status=2).stderr


def test_clean_once_every_site_has_run(tmp_path):
    script = "printf x > /dev/verdict; printf xy > /dev/verdict"
    demands = ["--min-reach", "100", "--require-pass"]
    status, text, _ = audit(tmp_path / "audit.json", "verdict", script, *demands)
    assert status == 0
    assert text.startswith("2 of 2 user sites ran. Clean")


def test_a_driver_whose_work_is_all_in_its_init_passes(tmp_path):
    status, text, _ = audit(tmp_path / "audit.json", "init_only", "true")
    assert status == 0
    assert text.startswith("The driver has no user sites. Clean")


def test_a_call_that_cannot_be_followed_is_named(tmp_path):
    status, text, _ = audit(tmp_path / "audit.json", "unfollowed", "echo > /dev/unfollowed")
    where = f"unfollowed.c:{line_of('unfollowed.c', 'handed over')}"
    assert status == 6
    assert f"{where} gives user memory to fault_in_readable(), which could not be followed" in text
    padded = f"unfollowed.c:{line_of('unfollowed.c', 'padded')}"
    assert f"{padded} gives a structure with unwritten bytes to send_sig_info()" in text
    assert "wait_queue" not in text and "full_name_hash" not in text
    assert "Clean" not in text
    smaplab("report", tmp_path / "audit.json", "--check", "--allow-partial", status=0)


def test_an_audit_in_which_no_site_ran_fails(tmp_path):
    status, text, _ = audit(tmp_path / "audit.json", "verdict", ": > /dev/verdict")
    assert (status, "has user sites, and none of them ran" in text) == (6, True)
    smaplab("report", tmp_path / "audit.json", "--check", "--allow-partial", status=6)


def test_a_line_that_did_not_run_is_not_clean_unless_it_is_dead(tmp_path):
    saved = tmp_path / "audit.json"
    options = ["--kernel", "lab", "--load", "hidden", "--json", saved]
    text = smaplab("audit", DRIVER, *options, "--explore", "3", status=0).stdout
    assert "Clean" not in text
    assert read_json(saved)["exploration"]["seconds"] >= 3
    missed = {each["line"] for each in read_json(saved)["lines"][0]["missed"]}
    assert line_of("hidden.c", "direct") in missed

    entries = (f'[[dead]]\nline = {line}\nreason = "No link"\n' for line in missed)
    (tmp_path / "dead.toml").write_text("".join(entries))
    assert "Clean" in smaplab("report", saved, "--suppressions", tmp_path / "dead.toml").stdout
    smaplab("audit", DRIVER, *options, "--suppressions", tmp_path / "dead.toml", status=0)
    assert read_json(saved)["exploration"]["ending"].startswith("every line had run")


def test_an_allocator_that_is_not_known_is_named(tmp_path):
    status, text, _ = audit(
        tmp_path / "audit.json", "own_heap", "dd if=/dev/own_heap of=/dev/null count=1"
    )
    assert (status, "mempool_kmalloc(), an allocator" in text, "Clean" in text) == (6, True, False)


def test_require_pass_refuses_a_prebuilt_module(tmp_path):
    smaplab("build", DRIVER, "--mode", "off", "--kernel", "lab", "--out", tmp_path, status=0)
    command = ["--", "sh", "-c", "echo > /dev/verdict"]
    done = smaplab("audit", tmp_path / "verdict.ko", "--require-pass", *command, status=6)
    assert "not known to be built with the pass" in done.stdout
    assert "Clean" not in done.stdout


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (
            "[ 1.0] ---[ cut here ]---\n[ 1.1] Buffer overflow detected (8 < 9)!\n"
            "[ 1.2] WARNING: CPU: 0 PID: 1 at a.c:1\n[ 1.3] Modules linked in: a\n",
            "Buffer overflow detected (8 < 9)!",
        ),
        (
            "[ 1.0] loaded\n[ 1.1] BUG: scheduling while atomic: sh/9\n[ 1.2] Modules linked in:\n",
            "BUG: scheduling while atomic: sh/9",
        ),
        ("", ""),
    ],
)
def test_a_warning_is_quoted_by_the_line_that_says_what_is_wrong(printed, expected):
    assert headline(printed) == expected
