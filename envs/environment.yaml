# conda env create --file envs/environment.yaml
name: enginediag
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - -r requirements.txt
      - -e ..
