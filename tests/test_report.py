from helpers import quick_forecaster, seasonal_panel

from smapeboost import compare


def test_a_notebook_shows_the_table_with_the_users_names_as_text():
    own = {"<b>mine</b>": quick_forecaster(horizon=2, max_rows=500)}
    options = {"methods": [], "baseline": "last_value", "windows": 1, "progress": False}
    result = compare(seasonal_panel(4), horizon=2, regressors=own, **options)
    page = result._repr_html_()
    assert "<td>&lt;b&gt;mine&lt;/b&gt;</td>" in page
    assert f"<td>{result.table['smape'][0]:.3f}</td>" in page
    assert "<p>The best naive forecast" in page
