site_name: smapeboost
site_description: Train XGBoost and LightGBM on SMAPE
theme:
  name: readthedocs
  highlightjs: false
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
nav:
  - Start here: index.md
  - Examples:
      - examples/competition.md
      - examples/demand.md
  - Guides to training:
      - regressors.md
      - zeros.md
      - boosters.md
      - tables.md
      - blending.md
      - metrics.md
      - serving.md
      - dask.md
  - Guides to forecasting:
      - forecaster.md
      - weekly-job.md
      - frames.md
      - compare.md
  - Background:
      - maths.md
      - limits.md
      - regressor-method.md
      - forecaster-method.md
      - features.md
      - backtest-method.md
      - benchmark.md
      - speed.md
  - Reference:
      - api.md
      - contributing.md
