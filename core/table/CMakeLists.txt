hornbeam_library(table
  PUBLIC hornbeam_proto hornbeam_util
  PRIVATE Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
