# Everything that builds, tests and lints Hornbeam. ./dev creates it outside the checkout.
name: hornbeam
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - cxx-compiler=2
  - gxx=15
  - cmake=4
  - ninja=1.13
  - ccache=4
  - mold=2
  - pkg-config
  # Libraries
  - libgrpc=1.82
  - libprotobuf=7.35
  - libabseil=20260526
  - prometheus-cpp=1.3
  - libarrow=25
  - libparquet=25
  - libhwy=1.4
  - onednn=3.13
  - tbb-devel=2023
  - cli11=2.7
  - nlohmann_json=3.12
  - xxhash=0.8
  - libevent=2.1
  - libiconv=1.18
  - libonnx=1.22
  - libutf8proc=2
  - openssl=3
  - zlib=1.3
  # Tests and linters
  - gtest=1.17
  - gmock=1.17
  - clang-tools=22.1.0
  - clang-22=22.1.0
  - buf=1.66
  - python=3.13
  - pytest=9
  - pyarrow-core=25
  - numpy=2
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
  # No build on conda-forge resolves beside this protobuf.
  - pip
  - pip:
      - onnxruntime==1.32.*
