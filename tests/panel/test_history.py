import numpy as np
from helpers import read, seasonal_panel


def test_sampled_rows_are_capped_recent_distinct_and_inside_the_history():
    history = read(seasonal_panel())[1].without_last(8)
    everything = history.sample(steps=3, recent=100, max_rows=10**6, seed=0)
    assert len(everything.step) == 12 * (39 + 38 + 37)
    rows = history.sample(steps=3, recent=10, max_rows=200, seed=0)
    assert len(np.unique(np.column_stack(rows), axis=0)) == 200
    assert set(rows.origin + rows.step) == set(range(30, 40))
