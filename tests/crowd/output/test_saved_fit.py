from pathlib import Path

import pandas as pd
import pytest

from factorgraph.crowd import load

SAVED = sorted((Path(__file__).parents[2] / "saved").glob("format */*"))


@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name} {folder.name}")
def test_a_folder_of_each_released_format_opens_whole_and_carries_on(folder):
    result, written = load(folder), pd.read_csv(folder / "probabilities.csv", dtype={"item": str, "label": str})
    pd.testing.assert_frame_equal(result.probabilities, written)
    assert result.workers.index.tolist() == pd.read_csv(folder / "workers.csv").worker.tolist()
    batch = pd.DataFrame({"item": ["new"], "worker": ["w1"], "label": [written.label[0]]})
    assert result.update(batch).labels.label["new"] == result.predict(batch).labels.label["new"] == written.label[0]
