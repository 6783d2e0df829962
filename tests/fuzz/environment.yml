# What ./run fuzz needs beyond the top environment.yml, whose libraries and C++ library it uses.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0
  - compiler-rt22=22.1.0  # libFuzzer and the sanitizers' runtimes
  - llvm-tools-22=22.1.0  # Names the functions in a finding's stack.
