"""With no test, an audit finds its own way to a driver's faults."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT, read_json, smaplab

from smaplab.bench.explore import parts
from smaplab.cli.subjects import explore as subject

HERE = Path(__file__).parent
# A limit that is never met: each of these runs ends by itself, once every line has run.
AMPLE = ("--explore", "900")


def marks(driver, pattern):
    return {
        (file.name, number): match
        for file in sorted(driver.glob("*.c"))
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if (match := re.search(rf"/\* {pattern} \*/", line))
    }


def faults(driver):
    return {(*place, match[1]) for place, match in marks(driver, r"FAULT ([\w-]+)").items()}


def found(result):
    return {(each["file"], each["line"], each["kind"]) for each in result["findings"]}


def explore(folder, driver, *options, status, dead=()):
    entries = (f'[[dead]]\ntext = "{text}"\nreason = "Not in this test"\n' for text in dead)
    (folder / "dead.toml").write_text("".join(entries))
    options = ("--suppressions", folder / "dead.toml", *options)
    output = folder / "audit.json"
    saved = ["--json", output, "--reproducers", folder / "with space"]
    done = smaplab("audit", driver, "--seed", "1", *saved, *options, status=status)
    return read_json(output), done.stdout


@pytest.fixture(scope="module", params=["6.1", pytest.param("6.12", marks=pytest.mark.slow)])
def maze(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("maze")
    options = ["--kernel", request.param, *AMPLE]
    return explore(folder, HERE / "maze", *options, status=1)


def test_it_gets_past_each_kind_of_obstacle_and_then_stops(maze):
    result, text = maze
    assert found(result) == faults(HERE / "maze")
    assert all(site["reached"] for site in result["user_sites"])
    assert "It ended because every line had run" in text


def test_it_lists_the_interfaces(maze):
    listed = {(each["kind"], each["name"]) for each in maze[0]["exploration"]["interfaces"]}
    assert listed >= {
        ("device", "/dev/maze"),
        ("device", "/dev/nodeless-0"),
        ("file", "/proc/maze"),
        ("file", "/sys/kernel/debug/maze"),
        ("file", "/sys/devices/virtual/misc/maze/door"),
        ("setting", "/proc/sys/dev/maze/level"),
        ("socket-options", "family 2, from 7300 to 7303"),
        ("netlink", "generic family maze"),
        ("descriptor", "from ioctl 0x6d05"),
    }


def test_each_finding_has_a_short_reproducer_that_compiles_without_warnings(maze, tmp_path):
    for finding in maze[0]["findings"]:
        source = Path(finding["reproducer"])
        main = source.read_text().partition("int main")[2]
        assert len(re.findall(r"\b(open|ioctl|ioctl_32|write|read)\(", main)) <= 4, main
        compiling = ["cc", "-Wall", "-Werror", source, "-o", tmp_path / "reproducer"]
        subprocess.run(compiling, check=True)


def test_a_reproducer_has_the_call_that_sets_its_mode_on_another_file(maze, tmp_path):
    result, _ = maze
    (behind_door,) = (
        f for f in result["findings"] if "unlocked_by_sysfs" in f["source"][1]["text"]
    )
    subprocess.run(["cc", behind_door["reproducer"], "-o", tmp_path / "again"], check=True)
    kernel = ".".join(result["run"]["kernel"].split(".")[:2])
    options = ["--kernel", kernel, "--json", tmp_path / "again.json"]
    smaplab("audit", HERE / "maze", *options, "--", tmp_path / "again", status=1)
    again = read_json(tmp_path / "again.json")["findings"]
    assert [each["fingerprint"] for each in again] == [behind_door["fingerprint"]]


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_the_rarer_obstacles(tmp_path, kernel):
    command = ["--explore", "60", "--", "mount", "-t", "warren", "none", "/mnt"]
    result, _ = explore(tmp_path, HERE / "warren", "--kernel", kernel, *command, status=1)
    assert found(result) == faults(HERE / "warren")
    assert all(finding["reproducer"] for finding in result["findings"])


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_interfaces_that_last_only_while_a_descriptor_is_open(tmp_path, kernel):
    result, _ = explore(tmp_path, HERE / "tunnel", "--kernel", kernel, status=1)
    assert found(result) == faults(HERE / "tunnel")
    assert all(finding["reproducer"] for finding in result["findings"])
    listed = {(each["kind"], each["name"]) for each in result["exploration"]["interfaces"]}
    assert listed >= {("network-device", "pipe0"), ("file", "/proc/tunnel-*")}


WAITING = ["wait_event(*"]
FREEZING = ["stop_machine*", "while*", "cpu_relax*", "return 0;", "panic(*"]


def test_a_crash_is_a_finding_and_exploring_goes_on_around_it(tmp_path):
    options = ["--kernel", "lab", *AMPLE]
    result, text = explore(tmp_path, HERE / "crashing", *options, status=1, dead=WAITING + FREEZING)
    assert found(result) == faults(HERE / "crashing")
    assert all(finding["reproducer"] for finding in result["findings"])
    assert result["exploration"]["guests"] > 1
    assert "NULL pointer dereference" in text
    assert result["problems"] == []


@pytest.mark.slow
@pytest.mark.parametrize("how", ["hangs", "freezes"])
def test_a_call_that_never_returns_is_a_finding(tmp_path, how):
    options = ["--kernel", "lab", "--param", f"{how}=1", "--explore", "60"]
    result, _ = explore(tmp_path, HERE / "crashing", *options, status=1)
    assert faults(HERE / "crashing") < found(result)
    (hang,) = (each for each in result["findings"] if each["kind"] == "hang")
    assert ("wait_event" if how == "hangs" else "while") in hang["source"][2]["text"]


@pytest.mark.slow
def test_a_panic_for_want_of_memory_is_a_note_and_no_crash(tmp_path):
    options = ["--kernel", "lab", "--param", "starves=1", "--explore", "10"]
    result, text = explore(tmp_path, HERE / "crashing", *options, status=1)
    assert found(result) == faults(HERE / "crashing")
    assert "The guest ran out of memory" in text


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    options = ["--kernel", "lab", "--explore", "6", "--html", folder / "page.html"]
    return *explore(folder, HERE / "locked", *options, status=0), folder / "page.html"


def line_of(mark):
    ((_, number),) = marks(HERE / "locked", mark)
    return number


def test_what_never_ran_has_the_condition_in_its_way_and_its_suspect(locked):
    result, text, _ = locked
    (missed,) = (
        site for site in result["user_sites"] if not (site["reached"] or site.get("direct"))
    )
    assert (missed["line"], missed["blocked_by"]["line"]) == (
        line_of("never runs"),
        line_of("in the way"),
    )
    assert f"stopped at locked.c:{line_of('in the way')}: if (!READ_ONCE(is_unlocked))" in text
    assert [suspect["line"] for suspect in result["suspects"]] == [line_of("behind it")]
    assert result["findings"] == []
    assert "Clean" not in text


def test_what_would_end_the_guest_is_avoided_and_named(locked):
    avoided = set(locked[0]["exploration"]["avoided"])
    assert avoided == {"ioctl 0xc0045877", "writing to /dev/cpu/9/msr"}


def test_the_page_shades_the_source(locked):
    shaded = re.findall(r'<span class="(ran|missed)"> *(\d+) ', locked[2].read_text())
    states = {int(number): state for state, number in shaded}
    assert (states[line_of("in the way")], states[line_of("behind it")]) == ("ran", "missed")


def test_command_is_the_set_up(tmp_path):
    command = ["--", "sh", "-c", "printf sesame42 > /dev/locked"]
    options = ["--kernel", "lab", *AMPLE, *command]
    result, _ = explore(tmp_path, HERE / "locked", *options, status=1, dead=["panic*", "*EPERM;"])
    assert found(result) == {("locked.c", line_of("behind it"), "direct-access")}
    assert result["suspects"] == []
    assert "It needs this set-up first" in Path(result["findings"][0]["reproducer"]).read_text()


def test_a_failed_set_up_is_not_explored(tmp_path):
    options = ["--kernel", "lab", *AMPLE, "--", "false"]
    result, _ = explore(tmp_path, HERE / "locked", *options, status=6)
    assert result["exploration"]["calls"] == 0


@pytest.mark.slow
def test_a_seed_repeats_its_choices_and_a_corpus_carries_on(tmp_path):
    driver = ROOT / "examples/faulty-driver"
    kept = []
    for name in ("first", "second", "second"):
        explore(tmp_path, driver, "--kernel", "lab", "--corpus", tmp_path / name, *AMPLE, status=1)
        kept.append(read_json(tmp_path / name / "corpus.json")["programs"])
    assert kept[0] == kept[1]
    assert all(program in kept[2] for program in kept[1])


@pytest.mark.slow
def test_a_prebuilt_module_is_explored_blind_and_says_so(tmp_path):
    driver = ROOT / "examples/faulty-driver"
    smaplab("build", driver, "--mode", "off", "--kernel", "lab", "--out", tmp_path, status=0)
    result, text = explore(tmp_path, tmp_path / "memo.ko", "--explore", "10", status=1)
    assert {finding["function"] for finding in result["findings"]} == {"memo_read", "memo_write"}
    assert "could not steer" in text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--seed", "3", "--", "true"], "--seed is for exploring"),
        (["--explore", "0"], "--explore"),
        (["--explore", "nan"], "--explore"),
        (["--corpus", "/proc/version/corpus"], "cannot create"),
    ],
)
def test_bad_options_are_refused_before_the_build(options, complaint):
    assert complaint in smaplab("audit", HERE / "locked", *options, status=2).stderr


@pytest.mark.parametrize(
    "call",
    [
        '{"operation": "fly", "arguments": [0, 0, 0, 0]}',
        '{"operation": "read", "arguments": [0, 0, 0, 0], "patches": '
        '[{"into": 255, "offset": 0, "size": 8, "kind": "result", "call": 0}]}',
        '{"operation": "read", "arguments": [0, 0, 0, 0], "patches": '
        '[{"into": 255, "offset": 64, "size": 8}]}',
    ],
)
def test_a_damaged_corpus_is_refused(tmp_path, call):
    (tmp_path / "corpus.json").write_text(f'{{"format": 1, "run": {{}}, "programs": [[{call}]]}}')
    assert "is damaged" in smaplab("audit", HERE / "locked", "--corpus", tmp_path, status=2).stderr


@pytest.mark.slow
def test_the_benchmark(tmp_path):
    smaplab("bench", "explore", "--quick", "--json", tmp_path / "bench.json", status=0)
    rows = read_json(tmp_path / "bench.json")["results"]
    figures = {(row["case"], row["variant"], row["metric"]): row["median"] for row in rows}
    assert figures["chain", "explored", "calls"] < 1000
    assert figures["corpus", "scan", "faults"] >= 0.9 * figures["corpus", "all", "faults"]


def test_each_part_of_the_benchmark_can_be_run_alone():
    assert list(parts.PARTS) == list(subject.PARTS)


def test_exploring_finds_the_faults_of_the_corpus_and_none_in_a_twin(tmp_path):
    options = ["--only", "faults", "--quick", "--json", tmp_path / "bench.json"]
    done = smaplab("bench", "explore", *options, status=0)
    counts = {
        row["variant"]: row["median"] for row in read_json(tmp_path / "bench.json")["results"]
    }
    assert counts["in a twin"] == counts["unlabelled"] == 0, done.stdout
    assert counts["found"] >= 0.95 * (counts["found"] + counts["missed"]), done.stdout
