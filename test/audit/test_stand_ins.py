"""Drivers whose only node appears once their probe has taken a device."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from support import marked_line, read_json, smaplab

from smaplab import results
from smaplab.audit.hardware import by_class, disks, fitting, notes
from smaplab.audit.hardware.model import StandIn, StandIns
from smaplab.audit.results import merging
from smaplab.audit.results.demands import Demands
from smaplab.audit.results.result import AuditResult, UserSite
from smaplab.host.debian import DownloadError

DRIVER = Path(__file__).with_name("hardware")
slow = pytest.mark.slow
CARD, DONGLE = (StandIn("m", bus, bus, "0", helper=("", "")) for bus in ("pci", "usb"))
USB_OPTIONS = dict.fromkeys(["USB", "USB_DUMMY_HCD", "USB_CONFIGFS", "USB_F_PRINTER"])


def audit(tmp_path, buses, *options, status):
    options = ["--json", tmp_path / "a.json", *options, *(f"--load=on_{bus}" for bus in buses)]
    script = f"for bus in {' '.join(buses)}; do [ -c /dev/on_$bus ] && echo > /dev/on_$bus; done"
    done = smaplab("audit", DRIVER, *options, "--", "sh", "-c", script, status=status)
    return done.stdout, read_json(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("kernel", "buses"),
    [
        ("lab", ["pci"]),
        *(
            pytest.param(kernel, buses, marks=slow)
            for kernel in ("6.1", "6.12")
            for buses in (["pci", "platform", "i2c", "usb"], ["hid"])
        ),
    ],
)
def test_the_probe_runs_and_its_findings_name_the_stand_in(tmp_path, kernel, buses):
    text, result = audit(tmp_path, buses, "--kernel", kernel, "--stand-in", status=1)
    assert {finding["module"] for finding in result["findings"]} == {f"on_{b}" for b in buses}
    assert all("abcd:0042" in finding["stand_in"] for finding in result["findings"])
    assert all(f"on_{bus} ran on a stand-in" in text for bus in buses)
    assert "This may rest on a stand-in" in text


def test_only_what_is_mapped_for_the_device_to_fill_counts_as_written(tmp_path):
    options = ["--json", tmp_path / "a.json", "--kernel=lab", "--stand-in", "--load=by_dma"]
    smaplab("audit", DRIVER, *options, "--", "cat", "/dev/by_dma", status=1)
    assert [(f["kind"], f["line"]) for f in read_json(tmp_path / "a.json")["findings"]] == [
        ("uninitialized-copy", marked_line(DRIVER / "by_dma.c", "FAULT"))
    ]


@slow
def test_without_one_nothing_is_reached(tmp_path):
    text, result = audit(tmp_path, ["pci"], "--kernel", "lab", status=6)
    assert result["findings"] == []
    assert "ran on a stand-in" not in text


@slow
def test_a_refusal_says_why_and_what_to_try(tmp_path):
    text, _ = audit(tmp_path, ["pci"], "--kernel=lab", "--stand-in", "--param=picky=1", status=6)
    assert "refused a stand-in PCI function abcd:0042: Input/output error" in text
    assert "wrong signature" in text
    assert "Try --device" in text


def explore_package(*options, status):
    package = DRIVER.with_name("package")
    return smaplab("audit", package, "--explore=8", "--seed=1", *options, status=status).stdout


@slow
def test_a_driver_of_a_whole_class_gets_a_device_of_it():
    text = explore_package(status=1)
    assert "direct read of user memory in node_write()" in text
    assert "of_input was given a stand-in game controller" in text
    assert "found no way into the driver" in explore_package("--no-stand-in", status=6)


@slow
@pytest.mark.parametrize(
    ("module", "handler"),
    [
        ("usblp", "usblp_write"),
        ("cdc-acm", "acm_tty_write"),
        ("usbtmc", "usbtmc_ioctl"),
        ("ch", "ch_ioctl"),
        ("ipmi_devintf", "ipmi_ioctl"),
        ("mtdblock", "mtdblock_readsect"),
        ("snd-mixer-oss", "snd_mixer_oss_ioctl"),
        ("ebtables", "ebt_register_table"),
    ],
)
def test_one_of_linuxs_own_gets_what_it_serves(tmp_path, module, handler):
    def reaches(*options):
        options = ["--kernel=6.1", "--explore=5", "--seed=1", "--json", tmp_path / "a", *options]
        smaplab("audit", f"linux:{module}", *options)
        entries = read_json(tmp_path / "a")["entry_points"]
        return next(each["reached"] for each in entries if each["function"] == handler)

    assert reaches()
    assert not reaches("--no-stand-in")


@slow
def test_a_module_that_refuses_to_load_is_named_and_stops_only_an_audit_that_asked_for_it():
    text = explore_package(status=1)
    assert "Refused to load, and so not audited: absent (No such device)" in text
    assert "could not load absent" in explore_package("--load=absent", status=3)


@slow
def test_a_probe_that_crashes_is_put_off_unless_the_stand_in_was_asked_for():
    text = explore_package("--param=trusting=1", status=1)
    assert "The probe of fragile crashed or hung on a stand-in PCI function abcd:0043" in text
    assert "fragile.c:11: kernel crash in probe()" in text
    assert "direct read of user memory in node_write()" in text
    assert "divide error" in explore_package("--param=trusting=1", "--stand-in", status=4)


@pytest.mark.parametrize(
    ("aliases", "symbols", "expected"),
    [
        (["pci:v*d*sv*sd*bc0Csc03i30*"], b"", "class_code=787248"),
        (["of:N*T*Cx,y", "platform:x"], b"", "name=x"),
        (["platform:x"], b"platform_device_add\0", "StandIns(stand_ins=(), notes=(),"),
        (["acpi*:PNP0C0A:*"], b"", "such as acpi*:PNP0C0A:*, and got no stand-in"),
        (["usb:v*p*d*dc*dsc*dp*icE0isc*ip01in*"], b"", "interface_class=0xE00001"),
        (["usb:v0001p0002d*dc*dsc*dp*ic*isc*ip*in*"], b"", "interface_class=0xFF0000"),
        (["usb:v0001p0002d01[2-9]*dc*dsc*dp*ic*isc*ip*in*"], b"", "release=0x0120"),
        (["usb:v0001p0002d*dc09dsc*dp02ic*isc*ip*in*"], b"", "device_class=0x090002"),
        (["usb:v0001p0002d*dc*dsc*dp*ic07isc*ip*in0A"], b"", "1-1:1.10"),
        (
            ["usb:v0001p0002d*dc*dsc*dp*ic*isc*ip*in*", "usb:v*p*d*dc*dsc*dp*ic07isc*ip*in*"],
            b"",
            "printer",
        ),
        (
            ["usb:v*p*d*dc*dsc*dp*ic07isc01ip03in*", "usb:v*p*d*dc*dsc*dp*ic07isc01ip02in*"],
            b"",
            "printer",
        ),
        (["platform:a;reboot"], b"", "got no stand-in"),
        (["char-major-10-200"], b"", "StandIns(stand_ins=(), notes=(),"),
    ],
)
def test_the_choice_follows_the_modules_ids(tmp_path, monkeypatch, aliases, symbols, expected):
    monkeypatch.setattr(by_class, "candidates", lambda module, kernel: ())
    (tmp_path / "m.ko").write_bytes(symbols)
    module = SimpleNamespace(name="m", path=tmp_path / "m.ko", aliases=aliases)
    guest = SimpleNamespace(modules=[module], kernel=SimpleNamespace(config=USB_OPTIONS))
    assert expected in repr(fitting.choose([module], guest))


def test_an_image_that_cannot_be_made_is_left_out_with_a_note(monkeypatch):
    def unreachable(_):
        raise DownloadError("the archive cannot be reached")

    imported = SimpleNamespace(name="register_filesystem", section=0)
    monkeypatch.setattr(by_class.elf, "symbols_of", lambda _: [imported])
    monkeypatch.setattr(disks, "blocks_of", unreachable)
    module = SimpleNamespace(name="apfs", path=Path(__file__), aliases=[])
    chosen = fitting.choose([module], SimpleNamespace(modules=[module], kernel=None))
    assert chosen.notes == ("apfs got no image to mount, since the archive cannot be reached",)


def explained(tmp_path, chosen, log, answers=None):
    """A clean audit, in which one of the two sites of the module `m` ran."""
    (tmp_path / "log").write_text("".join(f"{fitting.MARK} {line}\n" for line in log))
    sites = [
        UserSite(function="f", file="m.c", line=line, module="m", reached=line == 1)
        for line in (1, 2)
    ]
    result = AuditResult(
        run=results.describe_run(),
        findings=[],
        entry_points=[],
        user_sites=sites,
        console_log=str(tmp_path / "log"),
    )
    return notes.explain(chosen, result, answers)


def test_only_the_stand_in_that_exploring_probed_is_said_to_be_taken(tmp_path):
    both = StandIns((CARD, DONGLE))
    said = explained(tmp_path, both, ["pci refused", "usb refused"], answers=2).notes
    assert "ran on a stand-in pci, with 2 answers" in said[0]
    assert "refused a stand-in usb" in said[1]


@pytest.mark.parametrize(
    ("chosen", "log", "status"),
    [
        (StandIns((CARD,)), ["pci taken"], 0),
        (StandIns((CARD,)), ["pci refused"], 6),
        (StandIns((CARD,), defers_probe=True), [], 6),
        (StandIns(unserved=("m",)), [], 6),
        (StandIns(unserved=("another",)), [], 0),
    ],
)
def test_sites_that_are_missed_for_want_of_hardware_leave_it_incomplete(
    tmp_path, chosen, log, status
):
    result = explained(tmp_path, chosen, log)
    assert Demands().apply(result).status == status
    assert Demands().apply(merging.merge([result, result])).status == status
    assert Demands(allow_partial=True).apply(result).status == 0
    served = explained(tmp_path, StandIns((CARD,)), ["pci taken"])
    assert Demands().apply(merging.merge([result, served])).status == 0
