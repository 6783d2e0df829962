# As environment.yml, for ./run --cuda. It needs a driver for CUDA 13, and about 6 GB of disk.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=14.4.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # CUDA
  - cuda-version=13.0
  - cuda-nvcc=13.0.88
  - cuda-cudart-dev=13.0.96
  - cuda-nvtx-dev=13.0.85
  - libcusparse-dev=12.6.3.3
  # Libraries
  - libtorch=2.10.0=cuda130*
  - metis=5.2.1
  - libhwy=1.4.0
  - eigen=5.0.1
  - cli11=2.7.2
  - tomlplusplus=3.3.0
  - nlohmann_json=3.12.0
  - fmt=12.1.0
  - xxhash=0.8.3
  - liburing=2.14
  - zlib=1.3.2
  - libzip=1.12.1
  - libcurl=8.23.0
  - libparquet=24.0.0
  - openmpi=5.0.10  # The next needs CUDA 12.
  # Tests and benchmarks
  - gtest=1.18.0
  - benchmark=1.9.5
