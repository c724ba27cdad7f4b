# How a folder becomes a target, and the settings that all targets share.

# Fused multiply-adds would make results depend on the CPU that ran them.
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/proto)

# Everything that must be generated before the sources can be parsed.
add_custom_target(hornbeam_generated)

# hornbeam_headers(NAME HEADER...) precompiles the common library headers and HEADERs once.
function(hornbeam_headers name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
  add_library(hornbeam_headers_${name} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(hornbeam_headers_${name} PRIVATE protobuf::libprotobuf)
  target_precompile_headers(
    hornbeam_headers_${name} PRIVATE ${HORNBEAM_FIRST_HEADER}
    <algorithm> <cmath> <filesystem> <functional> <map> <memory> <numeric> <span> <thread> <variant>
    <absl/container/flat_hash_map.h> <absl/log/log.h> <absl/status/statusor.h>
    <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/synchronization/mutex.h>
    <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h> ${ARGN})
endfunction()

hornbeam_headers(common)
hornbeam_headers(grpc <grpcpp/grpcpp.h>)

# hornbeam_library(NAME [HEADERS SET] [PUBLIC LIB...] [PRIVATE LIB...]) builds the current folder's
# sources as hornbeam_NAME, with the precompiled headers SET (common unless given).
function(hornbeam_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" HEADERS "PUBLIC;PRIVATE")
  if(NOT arg_HEADERS)
    set(arg_HEADERS common)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(hornbeam_${name} STATIC ${sources} ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(hornbeam_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  target_precompile_headers(hornbeam_${name} REUSE_FROM hornbeam_headers_${arg_HEADERS})
endfunction()
