"""Run `compare` on real panels: does training on SMAPE beat the recipe?"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
import panels
from joblib import Parallel, delayed
from summary import write_summary
from tqdm import tqdm

from smapeboost import RatioTargetRegressor, compare

BOOSTERS = ["lightgbm", "xgboost"]
QUICK = ["last_value", "seasonal_naive", "ratio_mae_snap", "smape_regressor"]


def run(name: str, dataset: panels.Dataset, booster: str, options: dict[str, Any]) -> Any:
    frame, horizon, season = dataset
    result = compare(
        frame, horizon=horizon, season=season, booster=booster, cut=dataset.cut, **options
    )
    text = f"\n{name}, {booster}, horizon {horizon}, season {season}: {result}"
    return text, result.table.assign(
        panel=name,
        booster=booster,
        windows=len(result.series_per_window),
        best_naive=result.best_naive,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    panels.add_arguments(parser, default=["m3_quarterly", "flights"])
    parser.add_argument("--boosters", nargs="+", choices=BOOSTERS, default=BOOSTERS[:1])
    parser.add_argument("--methods", nargs="+", default=QUICK, help="names, or all")
    parser.add_argument("--clip", type=float, help="also run the recipe at this fixed clip")
    parser.add_argument("--strategy", choices=["direct", "chain"], default="direct")
    parser.add_argument("--windows", type=int, default=3)
    parser.add_argument("--max-rows", type=int, default=20_000)
    parser.add_argument("--out", type=Path, help="write OUT.csv and OUT.png")
    args = parser.parse_args()
    options = {name: getattr(args, name) for name in ("strategy", "windows", "max_rows")}
    options |= {"methods": "all" if args.methods == ["all"] else args.methods, "progress": False}
    if args.clip:
        options["regressors"] = {f"recipe_{args.clip}": RatioTargetRegressor(clip=args.clip)}
    jobs = [
        delayed(run)(name, dataset, booster, options)
        for name, dataset in panels.from_arguments(args).items()
        for booster in args.boosters
    ]
    tables = []
    # A process a core; joblib gives each one thread.
    for text, table in tqdm(
        Parallel(-1, return_as="generator")(jobs), total=len(jobs), disable=None
    ):
        tqdm.write(text)
        tables.append(table)
    if args.out:
        write_summary(pd.concat(tables), args.out)


if __name__ == "__main__":
    main()
