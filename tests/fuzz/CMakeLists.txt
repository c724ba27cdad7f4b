# libFuzzer targets, built only by the fuzz preset.
foreach(name model request)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc mutator.cc)
  target_link_libraries(${name}_fuzzer PRIVATE hornbeam_coordinator hornbeam_worker)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_precompile_headers(${name}_fuzzer REUSE_FROM hornbeam_headers_common)
endforeach()
