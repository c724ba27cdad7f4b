# The one binary. Its own code does no heavy work, so it is optimized for compile time.
add_compile_definitions(CLI11_COMPILE)
if(NOT HORNBEAM_SANITIZE)
  add_compile_options(-O1)
endif()
hornbeam_headers(cli <CLI/CLI.hpp> <nlohmann/json.hpp>)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(hornbeam ${sources})
target_link_libraries(hornbeam PRIVATE hornbeam_client hornbeam_coordinator hornbeam_report
                                       hornbeam_onnx hornbeam_worker CLI11::CLI11)
target_precompile_headers(hornbeam REUSE_FROM hornbeam_headers_cli)
set_target_properties(hornbeam PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(command.cc PROPERTIES COMPILE_DEFINITIONS
                                                  HORNBEAM_VERSION="${PROJECT_VERSION}")

# The loader searches libraries in order for every symbol. So the runtimes, which every library
# needs, come first, and those of Abseil's that are not ours to name are left out.
target_link_options(hornbeam PRIVATE LINKER:-lstdc++,-lc,--as-needed)
