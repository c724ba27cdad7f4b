# The conda package. See docs/install.md. The libraries' versions are those of environment.yml.
context:
  version: 0.1.0

package:
  name: hornbeam
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    env:
      CMAKE_BUILD_PARALLEL_LEVEL: ${{ env.get("CMAKE_BUILD_PARALLEL_LEVEL", default="") }}
    content:
      # As optimized as the release preset: conda's -fPIC must not stop inlining.
      - >-
        cmake -S . -B build/conda -G Ninja $CMAKE_ARGS -DHORNBEAM_BUILD_TESTS=OFF
        -DCMAKE_BUILD_TYPE=Release
        -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG -fno-semantic-interposition"
      - cmake --build build/conda --target hornbeam --parallel ${CMAKE_BUILD_PARALLEL_LEVEL:-$CPU_COUNT}
      - cmake --install build/conda

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake 4.*
    - ninja 1.13.*
    - pkg-config
  host:
    - cli11 2.7.*
    - libabseil 20260526.*
    - libarrow 25.*
    - libevent 2.1.*
    - libgomp
    - libgrpc 1.82.*
    - libhwy 1.4.*
    - libiconv 1.18.*
    - libonnx 1.22.*
    - libparquet 25.*
    - libprotobuf 7.35.*
    - libutf8proc 2.*
    - nlohmann_json 3.12.*
    - onednn 3.13.* omp_*
    - openssl 3.*
    - prometheus-cpp 1.3.*
    - tbb-devel 2023.*
    - xxhash 0.8.*
    - zlib 1.3.*
  run:
    # Hornbeam keeps each product on its calling thread through OpenMP, and another version may add
    # up in another order, which would change a network's bytes.
    - onednn 3.13.* omp_*
    - libgomp
    # find_package(hornbeam) looks for these three.
    - nlohmann_json
    - tbb-devel
    - zlib

tests:
  - script:
      - test "$(hornbeam --version)" = "hornbeam $PKG_VERSION"
      - hornbeam train $PREFIX/share/hornbeam/examples/penguins.csv --target species -o here.hbm
      - hornbeam train $PREFIX/share/hornbeam/examples/penguins.csv --target species -o cluster.hbm --workers 2
      - cmp here.hbm cluster.hbm
  - script:
      - cmake -S $PREFIX/share/hornbeam/examples/cpp -B example -G Ninja -DCMAKE_PREFIX_PATH=$PREFIX
      - cmake --build example
    requirements:
      run:
        - cmake 4.*
        - cxx-compiler 2.*
        - ninja

about:
  summary: Trains decision trees, random forests and neural networks on tables, on one machine or many
  license: Apache-2.0
  license_file: LICENSE
