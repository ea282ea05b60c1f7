"""The suite and the tree keep to their own rules."""

import re
import subprocess
import sys

from support import ROOT

from smaplab.host import cache, toolchain


def test_every_file_of_tests_is_collected(monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # -v would change the listing
    collect = [sys.executable, "-m", "pytest", "--collect-only", "-qq", "-p", "no:cacheprovider"]
    listing = subprocess.run(collect, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    collected = set(re.findall(r"^(\S+\.py): \d+$", listing, re.MULTILINE))
    with_tests = {
        str(file.relative_to(ROOT))
        for file in (ROOT / "test").rglob("*.py")
        if re.search(r"^\s*def test_", file.read_text(), re.MULTILINE)
    }
    assert "test/build/test_drivers.py" in collected
    assert with_tests == collected


def test_only_the_toolchain_names_a_version_of_llvm():
    versioned = re.compile(rb"(clang|llvm|lld|opt|FileCheck)[a-z-]*-\d\d\b")
    tops = ("smap", "CMakeLists.txt", "smaplab", "llvm-pass", "bench", "test")
    files = (file for top in tops for file in cache.files_under(ROOT / top))
    assert [file for file in files if versioned.search(file.read_bytes())] == []


def test_another_compiler_changes_every_key_of_a_build(tmp_path, monkeypatch):
    before = cache.key("input"), cache.content_digest("input")
    (tmp_path / toolchain.CLANG).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert cache.key("input") != before[0]
    assert cache.content_digest("input") == before[1]
