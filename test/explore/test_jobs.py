"""Several guests explore one driver at once."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import SMAP, read_json, smaplab

from smaplab.audit import run
from smaplab.audit.explore import abi, jobs, reproducers, search
from smaplab.audit.explore.campaign import Campaign
from smaplab.audit.explore.exchange import Exchange
from smaplab.audit.explore.guests import Guests
from smaplab.audit.explore.program import Call
from smaplab.audit.explore.state import State
from smaplab.build.options import DriverOptions
from smaplab.cli import auditor
from smaplab.host import machine
from smaplab.report import audit_words
from smaplab.vm.model import Ending, Outcome, Stage

HERE = Path(__file__).parent


def opening(name):
    return (Call("open", (2, 0, 0, 0), text=name.encode()),)


def job(number, *names, calls=1):
    state = State()
    state.settings.job, state.progress.calls = number, calls
    for name in names:
        keep(state, name)
    return state


def keep(state, name):
    state.corpus.entries[state.corpus.entry_count].program = state.store(opening(name))
    state.corpus.entry_count += 1


def offered(state):
    queue = state.corpus.earlier[: state.corpus.earlier_count]
    return [state.load(each)[0].text.decode() for each in queue]


def test_each_job_is_offered_what_it_lacks_once():
    first, second, exchange = job(0, "a", "both"), job(1, "both", "longer" * 9), Exchange()
    first.set_earlier_corpus([opening("saved")])
    first.note_as_run([7])
    stored = first.corpus.stored_bytes
    for state in (first, second, first):
        exchange.trade(state)
    keep(second, "a")
    keep(second, "c")
    for state in (second, first, second, first):
        exchange.trade(state)
    assert (offered(first), offered(second)) == (["saved", "longer" * 9, "c"], ["a"])
    assert first.corpus.stored_bytes == stored, "a running guest allocates from there"
    assert second.blocks_run == {7}


def test_a_full_queue_takes_no_more():
    state = job(0)
    for number in range(abi.ENTRIES + 1):
        state.offer(opening(str(number)))
    assert offered(state) == list(map(str, range(abi.ENTRIES)))


def test_one_state_gets_the_programs_and_reproducers_of_another():
    first, second = job(0, "a", calls=10), job(1, "b", "a", calls=5)
    first.add_reproducer(1, opening("ours"), opening("ours"))
    second.add_reproducer(1, opening("theirs"), opening("theirs"))
    second.add_reproducer(3, opening("whole"), opening("short"))
    second.corpus.growers[0], second.corpus.grower_count = second.store(opening("leak")), 1
    first.absorb(second)
    assert first.kept_programs == [opening("a"), opening("b")]
    shortest = {key: first.load(each.shortest) for key, each in first.reproducers.items()}
    assert shortest == {1: opening("ours"), 3: opening("short")}
    assert first.load(first.corpus.growers[first.corpus.grower_count - 1]) == opening("leak")
    assert first.progress.calls == 15


def searched(ending="the time was up", how=Ending.EXITED, why="", running=True, gaps=()):
    log = SimpleNamespace(running=running, joined=lambda later: later)
    return search.Search(Outcome(how, Stage.COMMAND, 0, why, Path(), None), log, 1, [*gaps], ending)


def joined(other, calls):
    future = Future()
    (future.set_exception if isinstance(other, Exception) else future.set_result)(other)
    return jobs._joined(searched(), job(0), [(job(1, calls=calls), future)])


def test_another_jobs_failures_and_gaps_are_the_audits():
    broken = joined(searched(search.CUT_SHORT, Ending.SETUP_FAILED, "broke", gaps=["lost"]), 9)
    assert (broken.outcome.explanation, broken.gaps, broken.guests) == ("broke", ["lost"], 2)
    assert "planted" in joined(KeyError("planted"), 9).outcome.explanation


def test_a_job_that_never_began_gets_only_a_note():
    whole = joined(searched(search.CUT_SHORT, Ending.SETUP_FAILED, "no boot", running=False), 0)
    assert (whole.outcome.ending, whole.log.running, whole.guests) == (Ending.EXITED, True, 1)
    assert whole.notes == ["A guest for --jobs did not start: no boot."]


@pytest.mark.parametrize(
    ("idle", "limits", "expected"),
    [
        (0, {}, 1),
        (5, {"cpu.max": "max 100000", "memory.max": "max"}, 6),
        (5, {"cpu.max": "250000 100000"}, 2),
        (5, {"cpu.max": "50000 100000"}, 1),
        (5, {"memory.max": str(4 << 30), "memory.current": str(2 << 30)}, 3),
        (31, {}, 16),
    ],
)
def test_the_default_keeps_within_what_is_free(tmp_path, monkeypatch, idle, limits, expected):
    for name, text in {"meminfo": f"MemAvailable: {64 << 20} kB", **limits}.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(machine, "MEMINFO", tmp_path / "meminfo")
    monkeypatch.setattr(machine, "_shares_of_time", lambda *_: idle)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32))
    assert jobs.by_default(1024, running=1) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], None), (["--seed", "0"], 1), (["--seed", "0", "--jobs", "3"], 3)],
)
def test_a_seed_means_one_job_unless_more_are_asked_for(monkeypatch, options, expected):
    monkeypatch.delenv("SMAPLAB_JOBS")
    asked = auditor._parse.main([str(HERE / "locked"), *options], standalone_mode=False)
    assert asked.request.exploring.jobs == expected


@pytest.mark.parametrize("options", [["--jobs", "0"], ["--jobs", "2", "--", "true"]])
def test_jobs_that_make_no_sense_are_refused(options):
    assert "--jobs" in smaplab("audit", HERE / "locked", *options, status=2).stderr


@pytest.mark.slow
def test_two_guests_find_every_fault_and_take_up_each_others_programs(tmp_path, monkeypatch):
    real, others = State.absorb, []
    monkeypatch.setattr(State, "absorb", lambda *both: (others.append(both[1]), real(*both)))
    monkeypatch.setattr(jobs, "_WORTH_A_GUEST_MS", 1)
    trade, has_taken_up = Exchange.trade, threading.Event()

    def wait_for_the_second(exchange, state):
        """On a busy machine the first could end the second before they have traded."""
        trade(exchange, state)
        if not state.settings.job:
            has_taken_up.wait(120)
        elif state.corpus.taken_up:
            has_taken_up.set()

    monkeypatch.setattr(Exchange, "trade", wait_for_the_second)
    plan = Campaign(900, 1, tmp_path, jobs=2)
    result = run.run(run.Request(HERE / "maze", DriverOptions("6.1"), exploring=plan)).result
    marked = sum(file.read_text().count("/* FAULT") for file in (HERE / "maze").glob("*.c"))
    assert len({(each.where, each.kind()) for each in result.findings}) == marked
    assert all(each.reproducer for each in result.findings)
    assert (result.problems, result.exploration.ending[:18]) == ([], "every line had run")
    assert "in 2 jobs, which no seed repeats" in audit_words.exploration(result.exploration)
    (other,) = others
    assert 0 < other.progress.calls < result.exploration.calls
    assert other.corpus.taken_up > 0


class Confirming:
    """Each guest confirms one reproducer, as if that had ended it, but for key 5."""

    def __init__(self):
        self.states = set()

    def run(self, guests, *_):
        state = guests.state
        self.states.add(id(state))
        reproducer = next(each for each in state.reproducers.values() if each.is_wanted)
        reproducer.is_wanted, reproducer.is_confirmed = False, reproducer.key != 5
        state.progress.has_begun = True
        return None, SimpleNamespace(records=())


def test_reproducers_that_each_need_a_guest_are_shared_out(monkeypatch):
    state, fake = job(0), Confirming()
    for key in range(1, 12):
        state.add_reproducer(key, opening("a"), opening("a"))
    monkeypatch.setattr(Guests, "run", lambda *arguments: fake.run(*arguments))
    monkeypatch.setattr(Guests, "with_stable_keys", lambda _, log: log)
    maker = reproducers.Maker(Guests(None, None, None, state, Path()), {}, 3, ())
    maker._run(abi.Task.CONFIRM, range(1, 11), "Confirming")
    confirmed = [key for key, each in state.reproducers.items() if each.is_confirmed]
    assert (confirmed, len(fake.states)) == ([1, 2, 3, 4, 6, 7, 8, 9, 10], 3)


def guests_of(pid):
    children = (file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    try:
        names = {n: Path(f"/proc/{n}/comm").read_text() for n in " ".join(children).split()}
    except OSError:  # one has just ended
        return []
    return [number for number, name in names.items() if name.startswith("qemu")]


def test_an_interrupt_stops_every_guest_and_keeps_the_result(tmp_path):
    options = ["--kernel", "lab", "--explore", "900", "--jobs", "2", "--json", tmp_path / "a.json"]
    with subprocess.Popen([SMAP, "audit", HERE / "locked", *options]) as audit:
        try:
            while len(guests := guests_of(audit.pid)) < 2:
                assert audit.poll() is None
                time.sleep(0.1)
        finally:
            audit.send_signal(signal.SIGTERM)
        assert audit.wait(120) == 128 + signal.SIGTERM
    result = read_json(tmp_path / "a.json")
    assert result["exploration"]["calls"] > 0
    assert "interrupted by SIGTERM" in result["problems"][0]["reason"]
    assert not any(Path(f"/proc/{number}").exists() for number in guests)
