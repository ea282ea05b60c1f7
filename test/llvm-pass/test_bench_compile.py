from statistics import geometric_mean

import pytest
from support import read_json, smaplab


def test_every_case_is_timed_under_each_placement(tmp_path):
    smaplab("bench", "compile", "--quick", "--json", tmp_path / "result.json", status=0)
    results = read_json(tmp_path / "result.json")["results"]
    cases = {result["case"] for result in results}
    assert len(cases) == 4
    assert {(result["case"], result["variant"]) for result in results if result["median"] > 0} == {
        (case, variant) for case in cases for variant in ("off", "paper", "lean")
    }


@pytest.mark.slow
def test_kernel_files_have_a_sum_as_released_and_a_geometric_mean(tmp_path):
    smaplab("bench", "compile", "--json", tmp_path / "result.json", status=0)
    tables = {table["title"]: table for table in read_json(tmp_path / "result.json")["tables"]}
    files = tables["Compiling kernel files"]
    [mean] = tables["Compiling kernel files: geometric mean"]["rows"]
    times = [row["cells"]["lean"]["median"] for row in files["rows"]]
    assert len(times) == 8
    assert files["summary"]["cells"]["lean"]["median"] == pytest.approx(sum(times))
    assert mean["cells"]["lean"]["median"] == pytest.approx(geometric_mean(times))
