"""Print constraints that pin each dependency to the oldest version that pyproject.toml allows."""

import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    print(requirement.replace(">=", "=="))
# The tests' own tools, from the time of the oldest XGBoost and NumPy.
print("dask<2024.9", "pyarrow<21", sep="\n")
