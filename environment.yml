# conda env create -f environment.yml && conda activate smallcohort && make test VENV=$CONDA_PREFIX
name: smallcohort
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - cloudpickle
  - distributed
  - equinox
  - hypothesis
  - imbalanced-learn
  - ipykernel
  - jax
  - jinja2
  - joblib
  - jupyterlab
  - latex2mathml
  - lime
  - matplotlib-base
  - mistune
  - mypy
  - nbconvert
  - nbformat
  - numba
  - numpy
  - openpyxl
  - optax
  - pandas>=3
  - papermill
  - pooch
  - psutil
  - pyarrow
  - pytest
  - pytest-xdist
  - rdata
  - ruff
  - scikit-learn>=1.8
  - scipy
  - seaborn
  - shap
  - threadpoolctl
  - tomli-w
  - tqdm
  - xlrd
  - pip:
      # conda-forge's builds of these may pull in CUDA.
      - catboost
      - xgboost-cpu; sys_platform != 'darwin'
      - xgboost; sys_platform == 'darwin'
      # Newer than conda-forge's.
      - chardet>=7.8
      - python-calamine>=0.12
      - -e .
