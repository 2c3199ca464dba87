# conda env create --file envs/environment.yaml
name: enginediag
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - -r requirements.txt
      - -e ..
