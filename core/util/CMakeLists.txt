hornbeam_library(util
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::log absl::check absl::statusor
         absl::str_format absl::strings absl::synchronization absl::time protobuf::libprotobuf
  PRIVATE TBB::tbb ${XXHASH_LIBRARY})
