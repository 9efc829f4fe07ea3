"""Write many comparisons as one table and one plot."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

SHOWN = {
    "ratio_mae_snap": "#999999",
    "log_mse": "#009e73",
    "smoothed_smape": "#e69f00",
    "smape_regressor": "#0072b2",
}


def write_summary(results: pd.DataFrame, out: Path) -> None:
    results = results.set_index(["booster", "panel", "method"])
    results.to_csv(f"{out}.csv", float_format="%.5g")
    boosters, names = (results.index.unique(level) for level in ("booster", "panel"))
    size = (1.5 + 4.5 * len(boosters), 1.8 + 0.42 * len(names))
    figure = plt.figure(figsize=size, layout="constrained")
    row = figure.subplots(1, len(boosters), sharex=True, sharey=True, squeeze=False)[0]
    for booster, axes in zip(boosters, row, strict=True):
        table = results.loc[booster].unstack("method").loc[names]
        for offset, (method, colour) in zip((-0.27, -0.09, 0.09, 0.27), SHOWN.items(), strict=True):
            if method in table["smape"]:
                low, middle, high = (
                    100 * table[column][method] / table["smape"]["ratio_mae"]
                    for column in ("low", "difference", "high")
                )
                places = np.arange(len(names)) + offset
                axes.hlines(places, low, high, color=colour)
                axes.plot(middle, places, "o", color=colour, markersize=4, label=method)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xscale("symlog", linthresh=5, linscale=1.5)
        ticks = [-80, -20, -5, -2, 0, 2, 5, 50]
        axes.set_xticks(ticks, [f"{tick:+}%" if tick else "0" for tick in ticks])
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set(title=booster, ylim=(len(names) - 0.5, -0.5))
        axes.grid(axis="x", color="#eeeeee")
    figure.supxlabel(
        "SMAPE against ratio + MAE, with its 95% interval\n(left is better; log scale past 5%)"
    )
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(f"{out}.png", dpi=100)
