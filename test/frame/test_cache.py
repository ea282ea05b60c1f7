import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT

from smaplab.errors import SmaplabError
from smaplab.host import cache, itself, process


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SMAPLAB_CACHE", str(tmp_path / "cache"))


def test_a_killed_build_leaves_nothing_that_is_used():
    killed = (
        "import os; from smaplab.host import cache\n"
        "cache.entry('k', 'e', lambda d: ((d / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=ROOT).returncode == -9
    entry = cache.entry("k", "e", lambda folder: (folder / "whole").touch())
    assert [file.name for file in entry.iterdir()] == ["whole"]


def test_work_in_progress_is_not_abandoned_for_having_an_old_date(monkeypatch):
    def unpack(staging):
        (staging / "headers").touch()
        os.utime(staging, (0, 0))  # as dpkg-deb does
        cache.entry("k", "finished meanwhile", lambda folder: None)

    assert (cache.entry("k", "e", unpack) / "headers").exists()

    abandoned = cache.folder("k") / "killed.partial"
    abandoned.mkdir()
    abandoned.with_suffix(".lock").touch()
    next_month = time.time() + 30 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: next_month)
    cache.entry("k", "later", lambda folder: None)
    assert not abandoned.exists()


def test_builders_that_race_build_once():
    builds = []

    def produce(folder):
        builds.append(folder)
        time.sleep(0.2)

    with ThreadPoolExecutor() as pool:
        entries = set(pool.map(lambda _: cache.entry("k", "e", produce), range(4)))
    assert (len(builds), len(entries)) == (1, 1)


def test_keys_follow_content_through_links_and_survive_loops(tmp_path):
    for folder in ("driver", "outside"):
        (tmp_path / folder).mkdir()
    (tmp_path / "outside/shared.h").write_text("one")
    (tmp_path / "driver/include").symlink_to("../outside")
    (tmp_path / "driver/loop").symlink_to(".")
    (tmp_path / "driver/dangling").symlink_to("nowhere")
    assert list(cache.files_under(tmp_path / "driver")) == [tmp_path / "driver/include/shared.h"]
    before = cache.key(tmp_path / "driver")
    (tmp_path / "outside/shared.h").write_text("two")
    assert cache.key(tmp_path / "driver") != before


def test_a_program_past_its_deadline_is_stopped_with_its_children(tmp_path):
    with pytest.raises(SmaplabError, match="gave up after"):
        process.run(["sh", "-c", "(sleep 1; touch late) & wait"], timeout=0.1, cwd=tmp_path)
    time.sleep(1.5)
    assert not (tmp_path / "late").exists()


def use_in_another_process(name, then="pass"):
    """Each entry is 1 MiB."""
    code = (
        "import sys; from smaplab.host import cache\n"
        "cache.entry('k', sys.argv[1], lambda d: (d / 'f').write_bytes(b'1' * 2**20))\n"
    )
    argv = [sys.executable, "-c", code + then, name]
    return subprocess.Popen(argv, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def kept_after_using(*names):
    for name in names:
        with use_in_another_process(name) as user:
            assert user.wait() == 0
    return "".join(sorted(path.name for path in cache.folder("k").iterdir() if path.is_dir()))


def test_the_entry_used_longest_ago_is_evicted_unless_it_is_in_use(monkeypatch):
    monkeypatch.setenv("SMAPLAB_CACHE_LIMIT", str(3.5 / 1024))
    assert kept_after_using("a", "b", "c", "a") == "abc"
    assert kept_after_using("d") == "acd"
    with use_in_another_process("c", then="print(flush=True); sys.stdin.read()") as user:
        user.stdout.readline()
        assert kept_after_using("e", "f", "g") == "cfg"
    assert kept_after_using("h") == "fgh"


def test_doctor_shows_the_limit_and_a_bad_one_is_refused():
    def doctor(limit):
        environment = {**os.environ, "SMAPLAB_CACHE_LIMIT": limit}
        argv = [*itself.ARGV, "doctor"]
        return subprocess.run(argv, env=environment, capture_output=True, text=True)

    assert re.search(r"cache: 0\.\d GiB of a limit of 2 GiB", doctor("2G").stdout)
    assert "Give a number of GiB" in doctor("lots").stderr
