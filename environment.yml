# conda env create -f environment.yml, from the root of the checkout
name: tilm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - gensim>=4.4
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - nbval>=0.11
  - papermill>=2.6
  - seaborn>=0.13.2
  - pip
  - pip:
      # PyTorch at the tested version, and all else that tilm needs
      - --constraint constraints.txt
      - --editable .[dev]
