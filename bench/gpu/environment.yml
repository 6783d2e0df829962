# The Python of the machine that a bundle is for. pip adds requirements.txt to it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
