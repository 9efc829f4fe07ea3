"""Effects that the panel shares, and each series' own."""

import tracemalloc

import numpy as np
import pytest
from helpers import long_frame, quick_forecaster, read
from steady import DAYS, assert_close, fitted, noise, true_and_estimated

from smapeboost._forecasting.effects.backfitting import Effects
from smapeboost._forecasting.effects.causes import Causes
from smapeboost._forecasting.effects.scaling import scaling_of
from smapeboost._forecasting.effects.shrinkage import Means
from smapeboost._forecasting.features.table import FeatureSet
from smapeboost.forecaster import configuration


@pytest.mark.parametrize("factor", [8, 0.2, 0])
@pytest.mark.parametrize("kind", [bool, str])
def test_a_rare_flag_is_believed_whatever_its_size(factor, kind):
    flag = np.isin(np.arange(200), [17, 52, 88, 101, 140, 163, 196])
    frame = long_frame(noise() * np.where(flag, factor, 1), DAYS, flag=flag.astype(kind))
    assert_close(frame, future_cols=["flag"])


def test_the_effects_of_a_signed_series_are_amounts():
    flag = np.arange(200) % 11 == 9
    frame = long_frame(noise() - 100 + 60 * flag, DAYS, flag=flag)
    assert_close(frame, rtol=0, atol=20, future_cols=["flag"])


def test_a_column_that_does_nothing_gets_no_effect():
    flag = np.random.default_rng(2).random(200) < 0.3
    model, future = fitted(long_frame(noise(), DAYS, flag=flag), future_cols=["flag"])
    np.testing.assert_allclose(model.explain(future=future)["flag"], 1, atol=0.01)
    pooled = model._model.effects.pooled
    assert not np.any([np.ravel(pooled[key]["effects"]) for key in ("curve flag", "levels flag")])


def test_ranges_scale_with_the_effect():
    flag = np.arange(200) % 11 == 9
    frame = long_frame(noise() * np.where(flag, 8, 1), DAYS, flag=flag)
    model, future = fitted(frame, future_cols=["flag"])
    result = model.predict(future=future, level=80)
    widths = (result["hi_80"] - result["lo_80"]).groupby(future["flag"].to_numpy()).mean()
    assert 4 < widths[True] / widths[False] < 16


def test_nothing_leaks_from_the_held_out_stretch_into_its_effects():
    def factors(y):
        frame = long_frame(y, DAYS, flag=np.arange(200) % 5 == 0)
        settings = configuration(quick_forecaster(horizon=7, future_cols=["flag"]))[0]
        reader, panel = settings.reader().learn(frame)
        options = dict.fromkeys(["may_combine", "is_guarded", "takes_effects_out"], True)
        trainer = settings.trainer(reader, panel.history, **options)
        return trainer._tuning.scaling.factor, trainer._final.scaling.factor

    y = noise() * np.where(np.arange(200) % 5 == 0, 2, 1)
    changed = y * np.where((np.arange(200) % 5 == 0) & (np.arange(200) >= 180), 3, 1)
    (tuning, final), (other_tuning, other_final) = factors(y), factors(changed)
    np.testing.assert_array_equal(tuning, other_tuning)
    assert not np.allclose(final, other_final)


def test_a_series_with_no_event_of_its_own_takes_the_panels_effect():
    flag = np.arange(200) % 11 == 9
    frame = long_frame(noise(6) * np.where(flag, 3, 1), flag=flag)
    is_plain = (frame["unique_id"] == 0) & frame["flag"]
    frame.loc[is_plain, "y"] = np.nan
    _, history = read(frame, future_cols=["flag"])
    causes = Causes.learn(history, FeatureSet(1, 72, future_cols={"flag": 0}), {})
    factor = scaling_of(history, Effects.learn(history, causes)).factor
    assert factor[9] / factor[8] == pytest.approx(3, rel=0.1)


def test_each_series_departs_from_the_panel_as_it_truly_does():
    flag = np.tile(np.arange(200) % 7 == 3, (6, 1))
    true, found = true_and_estimated(noise(6), np.c_[[0.5, 1.5, 2, 2, 2, 6]] ** flag, flag)
    np.testing.assert_allclose(found, true, rtol=0.06)


def test_each_series_has_its_own_true_season():
    true = np.random.default_rng(1).lognormal(0, 0.4, (5, 4))[:, np.arange(200) % 4]
    history = read(long_frame(noise(5) * true))[1]
    effects = Effects.learn(history, Causes.learn(history, FeatureSet(4, 72), {}))
    found = scaling_of(history, effects).factor.reshape(5, 200)
    np.testing.assert_allclose(found / found[:, :1], true / true[:, :1], rtol=0.08)


def test_memory_follows_the_rows_however_many_levels_there_are():
    frame = long_frame(noise(600, 12)).assign(x=lambda rows: (rows.index // 4).astype(str))
    history = read(frame, future_cols=["x"])[1]
    causes = Causes.learn(history, FeatureSet(1, 72, future_cols={"x": 1800}), {})
    tracemalloc.start()
    Effects.learn(history, causes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 600 * 1800  # one array with a number for each series and level


def test_one_strong_event_is_believed_and_one_weak_is_not():
    group, values = np.repeat([0, 1], 3), np.array([2.0, 2.1, 1.9, 0.1, 0.12, 0.08])
    means = Means.of(group, values, np.full(6, 0.01), 2, 1)
    assert means.shrunk(np.arange(2), 1, np.ones(2, bool)) == pytest.approx([2, 0], abs=0.01)
