# libFuzzer needs Clang. `./dev fuzz` creates this beside the main environment, whose libraries it uses.
name: hornbeam-clang
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22
  - compiler-rt=22
  - libgcc-devel_linux-64=15
  - libstdcxx-devel_linux-64=15
