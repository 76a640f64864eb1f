import pandas as pd
import pytest

from factorgraph.crowd import InputError, aggregate


def part(worker):
    return pd.DataFrame({"item": ["a", "b"], "worker": worker, "label": ["cat", "dog"]})


@pytest.mark.parametrize("name", ["c.parquet", "c.jsonl"])
def test_a_part_of_another_format_is_never_dropped(tmp_path, name):
    part("ann").to_csv(tmp_path / "a.csv", index=False)
    if name.endswith("parquet"):
        part("bob").to_parquet(tmp_path / name)
    else:
        part("bob").to_json(tmp_path / name, orient="records", lines=True)
    with pytest.raises(InputError, match="several formats") as error:
        aggregate(tmp_path)
    assert "a.csv" in str(error.value) and name in str(error.value)
    assert len(aggregate(sorted(tmp_path.iterdir())).workers) == 2


def test_other_files_are_named_unless_their_writer_hid_them(tmp_path):
    for name in "ann.csv", "bob.csv", "cy.txt", "_metadata":
        part(name).to_csv(tmp_path / name, index=False)
    result = aggregate(tmp_path)
    said = " ".join(result.describe())
    assert len(result.workers) == 2
    assert "cy.txt" in said and "_metadata" not in said
