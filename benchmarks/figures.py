"""Write the manual's tables and headline figures from the files in docs/results.

Each stands between the comments <!--name--> and <!--end--> in a page. `tables` and `headlines` give
the text for each name.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MARKED = re.compile(r"<!--(\w+)-->.*?<!--end-->", re.DOTALL)

BOOSTERS = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}
WITH_ZEROS = ["arrival_delay", "wind_speed", "doctor_visits"]
PANELS_WITH_ZEROS = [
    "flights",
    "carparts",
    "favorita",
    "online_retail",
    "rossmann",
    "wiki_web_traffic",
]
RECIPES = {"ratio_mae": "Recipe", "ratio_mae_snap": "Recipe, snapped", "log_mse": "Log + MSE"}
OURS = {"smoothed_smape": "Objective", "smape_regressor": "Regressor"}
OUTSIDERS = {
    "ets": "ETS",
    "theta": "Theta",
    "mlforecast": "mlforecast",
    "chronos2": "Chronos-2",
    "chronos2_joint": "Chronos-2, joint",
}


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "docs" / "results" / f"{name}.csv")


def wide(rows: pd.DataFrame, index: str, columns: str, values: str) -> pd.DataFrame:
    return rows.pivot(index=index, columns=columns, values=values).loc[rows[index].unique()]


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]], labels: int = 1) -> str:
    """The first `labels` columns are text, and the others figures."""
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    lines = (f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
    return "\n\n" + "\n".join(lines) + "\n\n"


def mean(ratios: Any) -> Any:
    return np.exp(np.log(ratios).mean())


def change(ratio: float) -> str:
    return f"{100 * (ratio - 1):+.1f}%".replace("-", "\N{MINUS SIGN}")


def span(ratios: Any) -> str:
    return f"{change(min(ratios))} to {change(max(ratios))}"


def scores(row: pd.Series, missing: str = "") -> list[str]:
    """Show the lowest in bold."""
    texts = [missing if np.isnan(score) else f"{score:#.4g}" for score in row]
    return [f"**{text}**" if text == f"{row.min():#.4g}" else text for text in texts]


def habit_ratios(*, with_zeros: bool = False) -> Any:
    rows = read("habits").set_index(["booster", "setting"])
    rows = rows[rows["table"].isin(WITH_ZEROS) == with_zeros]
    return rows[["level", "log", "regressor"]].div(rows["best"], axis=0)


def habits() -> str:
    rows = [
        [BOOSTERS[booster], setting, *(f"{mean(r):.3f} ({r.max():.2f})" for _, r in part.items())]
        for (booster, setting), part in habit_ratios().groupby(level=[0, 1])
    ]
    return markdown(
        ["Booster", "Settings", "Objective on levels", "Objective on logs", "Regressor"], rows, 2
    )


def random_problems() -> str:
    rows = [
        [
            BOOSTERS[booster],
            f"{target}s",
            f"{mean(r):.3f}",
            f"{(r > 1.1).mean():.1%}",
            f"{r.max():.2f}",
        ]
        for booster, part in read("random_problems").groupby("booster")
        for target, r in part[["level", "log"]].items()
    ]
    return markdown(["Booster", "Labels", "Geometric mean", "Over 10% worse", "Worst"], rows, 2)


def ablations() -> str:
    results = read("ablations").query("table not in @WITH_ZEROS")
    rows = []
    for name, part in results.groupby("setting", sort=False):
        is_far = part["table"].str.contains("far_group")
        real, far = (part[kind].groupby("booster")[["level", "log"]] for kind in (~is_far, is_far))
        pairs = zip(np.ravel(real.agg(mean)), np.ravel(far.max()), strict=True)
        rows.append([str(name).capitalize(), *(f"{a:.3f} ({b:.2f})" for a, b in pairs)])
    columns = [f"{name}, {labels}" for name in BOOSTERS.values() for labels in ("levels", "logs")]
    return markdown(["Change", *columns], rows)


def ensemble_ratios(figure: str) -> pd.DataFrame:
    table = wide(read("ensembles"), "table", "method", figure)
    return table.rdiv(table["regressor_cv"], axis=0)


def ensembles() -> str:
    ratios, times = (ensemble_ratios(figure).dropna() for figure in ("smape", "seconds"))
    names = {
        "regressor": "One `SMAPERegressor`",
        "catboost": "CatBoost",
        "autogluon": "AutoGluon 1.6",
    }
    rows = [
        [
            name,
            f"{mean(r):.3f}",
            f"{r.min():.2f}",
            f"{r.max():.2f}",
            sum(r < 1),
            f"{mean(times[key]):.2g}",
        ]
        for key, name in names.items()
        for r in [ratios[key]]
    ]
    header = ["Rival", "SMAPE, geometric mean", "Best table", "Worst table", "Tables won", "Time"]
    return markdown(header, rows)


def comparison(booster: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return each panel's scores, and the regressor's over its strongest rival's."""
    table = wide(read("compare").query("booster == @booster"), "panel", "method", "smape")
    shown = table[[*RECIPES, *OURS]].rename(columns=RECIPES | OURS)
    shown.insert(0, "Best naive", table[["last_value", "seasonal_naive", "zeros"]].min(axis=1))
    return shown, shown["Regressor"] / shown.drop(columns=list(OURS.values())).min(axis=1)


def against_the_recipe(booster: str) -> str:
    table, ratios = comparison(booster)
    rows = (
        [panel, *scores(row, "refused"), change(ratios[panel])] for panel, row in table.iterrows()
    )
    return markdown(["Panel", *table, "Regressor against its strongest rival"], rows)


def field(figure: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return a figure of each method, and the forecaster's over the best outside rival's."""
    table = wide(read("field"), "panel", "method", figure)
    shown = table[[*OUTSIDERS, "forecaster"]].rename(
        columns=OUTSIDERS | {"forecaster": "Forecaster"}
    )
    simple = table[["last_value", "seasonal_naive", "seasonal_median", "zeros"]]
    shown.insert(0, "Best simple", simple.min(axis=1))
    return shown, shown["Forecaster"] / shown.drop(columns="Forecaster").min(axis=1)


def against_the_field() -> str:
    table, ratios = field("smape")
    rows = [[panel, *scores(row), change(ratios[panel])] for panel, row in table.iterrows()]
    rows.append(["Processor seconds a window", *field("seconds")[0].mean().round(1), ""])
    return markdown(["Panel", *table, "Against the best rival"], rows)


def ranges() -> str:
    names = ["Forecaster", "mlforecast", "Chronos-2, joint"]
    coverage, loss = (field(figure)[0][names] for figure in ("coverage", "pinball"))
    rows = (
        [panel, *(f"{c:.0f}".replace("nan", "") for c in row), *scores(loss.loc[panel])]
        for panel, row in coverage.iterrows()
    )
    header = [f"{what}: {name}" for what in ("Coverage", "Pinball loss") for name in names]
    return markdown(["Panel", *header], rows)


def published() -> str:
    others = read("published").groupby("panel")
    rows = (
        [
            panel,
            ", ".join(f"{m} {s:.2f}" for _, m, s in others.get_group(panel).to_numpy()),
            f"{ours:.2f}",
        ]
        for panel, ours in read("forecaster")[["panel", "smape"]].to_numpy()
    )
    return markdown(["Panel", "Published", "Forecaster"], rows, 2)


def advice(pattern: str, names: dict[str, str]) -> str:
    table = wide(read("advice"), "job", "way", "score").filter(regex=pattern, axis=0)[list(names)]
    rows = ([str(job)[0].upper() + str(job)[1:], *scores(row)] for job, row in table.iterrows())
    return markdown(["", *names.values()], rows)


def training_runs() -> pd.DataFrame:
    runs = read("training").set_index("booster")
    goal = runs.query("objective == 'MAE'")["seconds_to_recipes_best"]
    runs = runs.query("objective != 'MAE'")
    return runs.assign(
        share=runs["objective_ms"] / runs["round_ms"],
        to_goal=runs["seconds_to_recipes_best"] / goal[runs.index],
    )


def speed_tables() -> dict[str, str]:
    training = (
        [
            run.Index,
            run.objective,
            f"{run.share:.1%}",
            f"{run.to_goal:.2f}".replace("nan", "Not reached"),
        ]
        for run in training_runs().itertuples()
    )
    calls = (
        [c, rival, f"{ms:.2f}", f"{other / ms:.1f}"]
        for c, ms, rival, other in read("calls").to_numpy()
    )
    serving = (
        [
            BOOSTERS[booster],
            target,
            *(f"{a:.0f} ({a / b:.2f})" for a, b in np.reshape(times, (3, 2))),
        ]
        for booster, target, *times in read("serving").to_numpy()
    )
    jobs = {
        "monthly_series": "`PanelForecaster` on {:,} series of 100 months",
        "five_minute_readings": "`PanelForecaster` on one series of {:,} five-minute readings",
        "table": "`SMAPERegressorCV(cv=2)` on {:,} rows of seven numbers and 500 categories",
    }
    sizes = (
        [jobs[job].format(n), f"{s:.0f}", f"{gb:.1f}"] for job, n, s, gb in read("sizes").to_numpy()
    )
    return {
        "training": markdown(
            [
                "Booster",
                "Target",
                "The objective's share of a round",
                "Time to the goal, over MAE's",
            ],
            training,
            2,
        ),
        "calls": markdown(["Call", "Rival", "ms", "Times as fast"], calls, 2),
        "serving": markdown(
            ["Booster", "Target", "Array", "Frame", "Frame with a category"], serving, 2
        ),
        "sizes": markdown(["Job", "Seconds", "Peak GB"], sizes),
    }


def tables() -> dict[str, str]:
    verdicts = ([f"{s:.0%}", int(w), f"{f:.0%}"] for s, w, f in read("verdicts").to_numpy())
    losses = {"tweedie": "Tweedie", "level": "Objective on levels", "log": "Objective on logs"}
    ways = {
        "weighted MAE": "Weighted MAE",
        "regressor": "Regressor",
        "scaled regressor": "Regressor, scaled down",
    }
    anchors = {"MAE": "Plain MAE", "lag1": '`anchor="lag1"`', "lag7": '`anchor="lag7"`'}
    return speed_tables() | {
        "habits": habits(),
        "random_problems": random_problems(),
        "ablations": ablations(),
        "ensembles": ensembles(),
        "field": against_the_field(),
        "ranges": ranges(),
        "published": published(),
        "verdicts": markdown(
            ["Shared part of each move", "Windows", "False verdicts"], verdicts, 0
        ),
        "constrained_trees": advice("trees|constraints", losses),
        "percentage_errors": advice("MAPE", ways),
        "framework_anchors": advice("pattern|walks", anchors),
        **{f"recipe_{booster}": against_the_recipe(booster) for booster in BOOSTERS},
    }


def headlines() -> dict[str, str]:
    logs, drawn = habit_ratios()["log"].xs("default", level="setting"), read("random_problems")
    by_cv, with_zeros = ensemble_ratios("smape"), habit_ratios(with_zeros=True)
    recipe = pd.concat([comparison(booster)[1] for booster in BOOSTERS])
    out_of_fold = read("ensembles").dropna().eval("out_of_fold / smape")
    biases = read("compare").query("booster == 'lightgbm' and method == 'smape_regressor'")
    to_best, shares = field("smape")[1], 100 * training_runs()["share"]
    by_panel = wide(read("field"), "panel", "method", "smape")
    return {
        **{f"logs_{booster}": change(mean(logs[booster])) for booster in BOOSTERS},
        "logs_worst": change(logs.max()),
        "drawn_logs": change(mean(drawn["log"])),
        "drawn_logs_worst": change(drawn["log"].max()),
        "drawn_levels_worst": change(drawn["level"].max()),
        "tables_with_zeros": span(with_zeros["regressor"]),
        "tables_with_zeros_bare": span(with_zeros["level"]),
        **{f"cv_{name}": change(mean(each)) for name, each in by_cv.dropna().items()},
        "cv_with_zeros": span(by_cv.loc[WITH_ZEROS, "regressor"]),
        "cv_time": f"{mean(ensemble_ratios('seconds')['autogluon'].dropna()):.0%}",
        "out_of_fold": change(mean(out_of_fold)),
        "out_of_fold_span": span(out_of_fold),
        "positive_panels": span(recipe.drop([*PANELS_WITH_ZEROS, "noaa_tmin"])),
        "panels_with_zeros": span(recipe[PANELS_WITH_ZEROS]),
        "signed_panel": span(recipe["noaa_tmin"]),
        **{
            f"bias_{panel}": f"{-bias:.0f}%" for panel, bias in biases[["panel", "bias"]].to_numpy()
        },
        "field_wins": f"{sum(to_best < 1)} of {len(to_best)}",
        "field_mean": change(mean(to_best)),
        "field_without_rossmann": change(mean(to_best.drop("rossmann"))),
        "field_worst": change(to_best.max()),
        "field_recipe": change(mean(by_panel["forecaster"] / by_panel["recipe"])),
        "round_share": f"{shares.min():.0f} to {shares.max():.0f}%",
    }


def rewritten() -> dict[Path, str]:
    texts = tables() | headlines()
    return {
        page: MARKED.sub(lambda m: f"<!--{m[1]}-->{texts[m[1]]}<!--end-->", page.read_text("utf-8"))
        for page in PAGES
    }


if __name__ == "__main__":
    for page, text in rewritten().items():
        page.write_text(text, "utf-8")
