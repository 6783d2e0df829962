# What ./run browser-test opens reports with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - firefox=157.0
  - geckodriver=0.37.1
  - selenium=4.51.0
  - fonts-conda-ecosystem
  # Firefox links these even when headless, and its package does not ask for them.
  - gtk3
  - alsa-lib
  - dbus
  - libstdcxx
