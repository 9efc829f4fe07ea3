import numpy as np
import pytest
from scipy import stats

from smapeboost._backtest.verdicts import judge


def verdict_on(table):
    """`table` has a row of differences for each window, and a column for each series."""
    window, series = np.indices(table.shape).reshape(2, -1)
    return judge(table.ravel(), series, window)


def test_the_interval_is_the_95_percent_t_interval_of_the_windows():
    means = np.array([-3.0, -1, -2.5, -4])
    verdict = verdict_on(means[:, None].repeat(30, axis=1))
    assert (verdict.low, verdict.high) == pytest.approx(
        stats.ttest_1samp(means, 0).confidence_interval(0.95)
    )
    assert verdict.verdict == "better"


@pytest.mark.parametrize("windows", [2, 3, 8])
@pytest.mark.parametrize(("shared", "own"), [(0, 0), (1, 0), (0, 1), (0.3, 0.3)])
def test_few_verdicts_are_false_whatever_series_or_windows_share(windows, shared, own):
    rng = np.random.default_rng(0)
    tables = (
        rng.normal(size=(windows, 40))
        + rng.normal(0, shared, (windows, 1))
        + rng.normal(0, own, 40)
        for _ in range(400)
    )
    assert np.mean([verdict_on(table).verdict in ("better", "worse") for table in tables]) < 0.1


def test_words():
    noise = np.random.default_rng(0).normal(size=(3, 200))
    assert verdict_on(noise + 1).verdict == "worse"
    assert verdict_on(noise).verdict == "tie"
    assert verdict_on(noise[:1] + 1).verdict == "too few windows"
    assert verdict_on(noise + np.array([[3], [0], [1]])).verdict == "too few windows"


def test_one_series_with_a_large_uncertain_difference_is_no_tie():
    assert verdict_on(np.array([[30.0], [5], [40]])).verdict == "too few windows"
    assert verdict_on(np.array([[30.0], [-5], [-22]])).verdict == "tie"
