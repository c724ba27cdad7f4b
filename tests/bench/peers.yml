# The trainers that Hornbeam is timed against. scikit-learn-intelex needs scikit-learn 1.7.
name: hornbeam-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - scikit-learn=1.7
  - scikit-learn-intelex
  - pytorch-cpu
  - time
  - pandas
  - pyarrow
  - pip
  - pip:
      - ydf
