"""Exploring takes the shape of its inputs from the driver: its policies, types and comparisons."""

import subprocess
from pathlib import Path

import pytest
from support import read_json, smaplab

from smaplab.audit import run
from smaplab.audit.explore.campaign import Campaign
from smaplab.audit.hardware import disks
from smaplab.build import in_tree
from smaplab.build.options import DriverOptions
from smaplab.kernel import stock

HERE = Path(__file__).parent
AMPLE_SECONDS = 900  # these end by their count of calls, which a busy machine does not move


def marked(driver, mark):
    return {
        (file.name, number)
        for file in driver.glob("*.c")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if f"/* {mark} " in line
    }


def strays(findings):
    return {(each.file, each.line) for each in findings if each.kind() == "out-of-bounds"}


def explore(path, calls, kernel="6.1", reproducers=None, **more):
    plan = Campaign(AMPLE_SECONDS, seed=1, reproducer_folder=reproducers, calls=calls)
    return run.run(run.Request(path, DriverOptions(kernel), exploring=plan, **more))


@pytest.mark.parametrize("kernel", ["6.1", pytest.param("6.12", marks=pytest.mark.slow)])
def test_each_fault_behind_a_structured_input_is_found(kernel):
    result = explore(HERE / "shaped", 60_000, kernel).result
    assert strays(result.findings) == marked(HERE / "shaped", "FAULT")
    assert {(each.kind, each.name) for each in result.exploration.interfaces} >= {
        ("netlink", "link of kind shaped"),
        ("netlink", "netfilter subsystem shaped"),
        ("socket", "TCP with shaped"),
        ("firewall-rule", "match shaped"),
        ("mapper-target", "shaped"),
    }


@pytest.mark.slow
def test_each_has_a_reproducer_that_compiles_without_warnings(tmp_path):
    explored = explore(HERE / "shaped", 60_000, reproducers=tmp_path)
    for finding in explored.result.findings:
        if finding.kind() == "out-of-bounds":
            source = explored.reproducers[Path(finding.reproducer)]
            assert "--stand-in" in source
            compiling = ["cc", "-Wall", "-Werror", "-xc", "-", "-o", tmp_path / "reproducer"]
            subprocess.run(compiling, input=source, text=True, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["lab", "6.1"])  # only the second loads firmware
def test_a_card_gets_its_parameter_its_probe_its_interrupt_and_its_dma(tmp_path, kernel):
    explored = explore(HERE / "card", 3000, kernel, tmp_path)
    result = explored.result
    assert strays(result.findings) == marked(HERE / "card", "FAULT")
    assert strays(result.harmless) == marked(HERE / "card", "LIE")
    assert [each.needs for each in (*result.findings, *result.harmless)] == [
        "hardware",
        "lying-device",
    ]
    assert "so it was given role=primary." in result.notes[0]
    assert [each.name for each in result.exploration.parameters] == ["role", "unrelated"]

    source = explored.reproducers[Path(result.findings[0].reproducer)]
    subprocess.run(
        ["cc", "-xc", "-", "-o", tmp_path / "again"], input=source, text=True, check=True
    )
    options = [
        f"--kernel={kernel}",
        "--param=card.role=primary",
        "--stand-in",
        "--json",
        tmp_path / "a.json",
    ]
    assert "DRIVER --param=card.role=primary --stand-in --" in source
    smaplab("audit", HERE / "card", *options, "--", tmp_path / "again", status=1)
    assert read_json(tmp_path / "a.json")["findings"][0]["line"] == result.findings[0].line
    assert (
        "refused a stand-in"
        in smaplab("audit", HERE / "card", *options, "--", "true", status=6).stdout
    )


@pytest.mark.parametrize("kernel", ["6.1", pytest.param("6.12", marks=pytest.mark.slow)])
def test_a_usb_device_gets_its_class_its_endpoints_and_its_replies(tmp_path, kernel):
    result = explore(HERE / "dongle", 1500, kernel, tmp_path).result
    assert strays(result.findings) == marked(HERE / "dongle", "FAULT")
    assert [(each.needs, bool(each.reproducer)) for each in result.findings] == [("hardware", True)]


@pytest.mark.slow
def test_a_file_system_is_mounted_and_used(tmp_path):
    smaplab("audit", "linux:minix", "--explore=30", "--seed=1", "--json", tmp_path / "a.json")
    result = read_json(tmp_path / "a.json")
    reached = {each["function"] for each in result["entry_points"] if each["reached"]}
    assert reached >= {"minix_mkdir", "minix_rename", "minix_symlink", "minix_readdir"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "calls", "texts"),
    [
        ("uhid", 25_000, {"= UHID_START;", "= UHID_GET_REPORT;", "= UHID_SET_REPORT;"}),
        ("vhost_net", 12_000, {"->sendmsg(", "->recvmsg(", "= vhost_net_build_xdp("}),
        ("fuse", 6000, {"return fuse_notify_store(", "writeback_cache = 1", "FUSE_GETLK"}),
        ("tun", 10_000, {"fasync_helper(", "netif_receive_skb(", "if (tun_queue_resize("}),
    ],
)
def test_lines_that_need_a_counterpart_run(module, calls, texts):
    result = explore(in_tree.folder(module, stock.get("6.1")), calls).result
    assert not result.is_cut_short
    ran = [file.text.split("\n")[line - 1] for file in result.shaded_files for line in file.ran]
    assert {text for text in texts if not any(text in line for line in ran)} == set()


def test_an_image_is_kept_as_its_runs_of_blocks(tmp_path):
    block = disks.BLOCK_BYTES
    with (tmp_path / "image").open("wb") as image:
        image.write(b"a" * (block + 1) + bytes(2 * block - 1) + b"b")
        image.seek(900 * block)
        image.write(b"c" * block)
        image.truncate(1000 * block)
    runs = [(first, len(run)) for first, run in disks._runs_of_blocks(tmp_path / "image")]
    assert runs == [(0, 2 * block), (3, block), (900, block)]
