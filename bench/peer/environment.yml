# The other side of ./run bench. PyTorch 2.7.1 is the newest for which conda-forge has pyg-lib.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.7.1=cpu_mkl*
  - pytorch_geometric=2.7.0
  - pytorch_sparse=0.6.18
  - pytorch_scatter=2.1.2
  - pyg-lib=0.4.0
  - numpy=2.4.6
  - scipy=1.17.1
  - pandas=3.0.6
  - libjemalloc=5.3.1
