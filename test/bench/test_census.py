import msgspec
import pytest
from support import read_json, smaplab

from smaplab.bench import census
from smaplab.kernel import lab
from smaplab.vm.model import Guest
from smaplab.vm.streams import Streams


def assert_only_the_plant(result):
    (finding,) = result["findings"]
    assert finding["file"].endswith("kernel/sys.c")
    assert finding["function"].endswith("sys_newuname")
    assert (finding["access"], result["status"]) == ("read", 1)


def test_the_workload_runs_and_meets_the_planted_access():
    """With the logger as a module, which spares a kernel build."""
    result = census.run(Guest(lab.base(), ()), plant=True, streams=Streams(print, print))
    assert_only_the_plant(msgspec.to_builtins(result))
    assert any("only for direct accesses" in note for note in result.notes)


@pytest.mark.slow
def test_linux_has_no_direct_access(tmp_path):
    done = smaplab("census", "--json", tmp_path / "census.json", status=0)
    assert read_json(tmp_path / "census.json")["findings"] == []
    assert "0 hits at 0 sites in 0 functions" in done.stdout


@pytest.mark.slow
def test_the_built_in_logger_sees_the_planted_access(tmp_path):
    file = tmp_path / "census.json"
    done = smaplab("census", "--plant", "--json", file, "--", "sh", "-c", "uname; uname", status=1)
    assert_only_the_plant(read_json(file))
    assert "at 1 site in 1 function" in done.stdout
