hornbeam_library(util
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::log absl::check absl::statusor
         absl::str_format absl::strings absl::synchronization absl::time protobuf::libprotobuf
  PRIVATE TBB::tbb ${XXHASH_LIBRARY})

if(HORNBEAM_SANITIZE STREQUAL thread)
  # TBB's inline half would be checked without its prebuilt half, so this file states the order.
  set_source_files_properties(
    parallel.cc PROPERTIES COMPILE_OPTIONS "-fno-sanitize=thread;-DHORNBEAM_THREAD_SANITIZER"
                           SKIP_PRECOMPILE_HEADERS ON)
endif()
