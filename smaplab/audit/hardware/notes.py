"""What a result says of its stand-ins."""

import os
import re
from dataclasses import replace
from pathlib import Path

from msgspec import UNSET, structs

from smaplab.audit.hardware.fitting import MARK
from smaplab.audit.hardware.model import StandIn, StandIns
from smaplab.audit.results.result import AuditResult
from smaplab.vm import console
from smaplab.wording import plural

_BEHAVIOUR = "It starts as zeros, which real hardware may never do."


def _why_refused(stand_in: StandIn, log: str) -> str:
    device = re.escape(stand_in.in_sysfs or "").replace(r"\*", r"\w+")
    about = re.compile(
        rf"^(?!pci |usb |usbcore: ).*({device}|\b{re.escape(stand_in.module)}\b).*", re.M
    )
    said = [found[0].strip() for found in about.finditer(console.messages(log))]
    said = [line for line in said if "taint" not in line and "not authorized" not in line]
    if code := re.search(r"failed with error -(\d+)", "\n".join(said)):
        return f"{os.strerror(int(code[1]))}. The kernel said: {' / '.join(said[-2:])}"
    return "it found no such device, or waits for another" + "".join(f": {s}" for s in said[-1:])


def _how_taken(stand_in: StandIn, chosen: StandIns, log: str, answers: int | None) -> str | None:
    what = stand_in.title
    if stand_in.in_sysfs is None:
        return f"{stand_in.module} was given {what}."
    if f"{MARK} {stand_in.bus} taken" in log:
        return f"{stand_in.module} ran on {what}. {_BEHAVIOUR}"
    if answers is not None and chosen.steers(stand_in):
        found = f", with {plural(answers, 'answer')} that exploring found" * bool(answers)
        return f"{stand_in.module} ran on {what}{found}. {_BEHAVIOUR}"
    return None


def _why_not_taken(stand_in: StandIn, chosen: StandIns, log: str) -> str:
    what = stand_in.title
    if chosen.defers_probe and chosen.steers(stand_in):
        return (
            f"The probe of {stand_in.module} crashed or hung on {what}, and exploring found no "
            f"answers that it takes. {_BEHAVIOUR}"
        )
    if f"{MARK} {stand_in.bus} refused" in log:
        return (
            f"The probe of {stand_in.module} refused {what}: {_why_refused(stand_in, log)}. "
            "Try --device with QEMU's model of the hardware, or a --param that skips the check."
        )
    return (
        f"The run ended before {stand_in.module} had taken or refused {what}, which may be "
        f"the cause. {_BEHAVIOUR} --no-stand-in leaves it out."
    )


def explain(chosen: StandIns, result: AuditResult, probe_answers: int | None) -> AuditResult:
    """Says what became of each stand-in, and marks the findings that may rest on one."""
    saved = Path(result.console_log or os.devnull)
    log = saved.read_text(errors="replace") if chosen.stand_ins else ""
    notes, unserved = [*result.notes, *chosen.notes], set(chosen.unserved)
    for stand_in in chosen.stand_ins:
        taken = _how_taken(stand_in, chosen, log, probe_answers)
        notes.append(taken or _why_not_taken(stand_in, chosen, log))
        if not taken:
            unserved.add(stand_in.module)
    hardware = chosen.hardware
    findings = [structs.replace(f, stand_in=hardware) if hardware else f for f in result.findings]
    return structs.replace(
        result, findings=findings, notes=notes, without_hardware=sorted(unserved) or UNSET
    )


def plan_after_failure(chosen: StandIns, result: AuditResult) -> StandIns | None:
    """What to try next, if the guest crashed or hung as the driver met its stand-ins."""
    if not (chosen.stand_ins and result.is_lost) or result.loaded:
        return None
    if chosen.steerable_at and result.exploration and not chosen.defers_probe:
        return replace(chosen, defers_probe=True)
    hardware = ", ".join(stand_in.description for stand_in in chosen.stand_ins)
    reason = next(problem.reason for problem in result.problems if problem.is_loss)
    note = (
        f"The driver was audited with no stand-in. With one ({hardware}), "
        f"{reason.splitlines()[0]}. --stand-in shows more."
    )
    deprived = (each.module for each in chosen.stand_ins if each.is_hardware)
    return StandIns(notes=(*chosen.notes, note), unserved=(*chosen.unserved, *deprived))
