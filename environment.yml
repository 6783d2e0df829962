# The toolchain and libraries that ./run builds with. Any change here makes a new environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=14.4.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # Libraries
  - libtorch=2.14.1=cpu_mkl*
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
  - libparquet=25.0.0
  - openmpi=5.0.11
  # The Python package
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - pybind11=3.0
  - scikit-build-core=1.1.1
  - pip
  # Tests and benchmarks
  - gtest=1.18.0
  - benchmark=1.9.5
