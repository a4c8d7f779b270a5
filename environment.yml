# conda env create -f environment.yml && conda activate smallcohort && make test VENV=$CONDA_PREFIX
name: smallcohort
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - cloudpickle
  - dask-core
  - distributed
  - equinox
  - filelock
  - hypothesis
  - imbalanced-learn
  - import-linter
  - ipykernel
  - ipython
  - jax
  - jinja2
  - joblib
  - jupyter_client
  - jupyterlab
  - latex2mathml
  - lime
  - markupsafe
  - matplotlib-base
  - mistune
  - mypy
  - nbclient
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
  - pygments
  - pytest
  - pytest-xdist
  - pyyaml
  - rdata
  - ruff
  - scikit-learn>=1.8
  - scikit-posthocs
  - scipy
  - seaborn
  - shap
  - statsmodels
  - threadpoolctl
  - tomli-w
  - tqdm
  - xlrd
  - pip:
      # conda-forge's builds of these may pull in CUDA.
      - catboost
      - xgboost-cpu; sys_platform != 'darwin'
      - xgboost; sys_platform == 'darwin'
      # Not in conda-forge under these names.
      - boruta
      - playwright
      # Newer than conda-forge's.
      - chardet>=7.8
      - python-calamine>=0.12
      - -e .
