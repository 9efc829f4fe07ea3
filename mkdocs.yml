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
  - Training:
      - boosters.md
      - regressors.md
      - tables.md
      - zeros.md
      - blending.md
      - serving.md
      - dask.md
  - Forecasting:
      - forecaster.md
      - frames.md
      - features.md
      - compare.md
  - Reference:
      - api.md
      - metrics.md
      - maths.md
      - benchmark.md
      - speed.md
      - contributing.md
