cmake_minimum_required(VERSION 3.29)
project(Hornbeam VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
option(HORNBEAM_BUILD_TESTS "Build the tests" ON)

find_package(Threads REQUIRED)
foreach(package absl Protobuf gRPC prometheus-cpp Arrow Parquet hwy dnnl TBB CLI11
                nlohmann_json)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Libevent CONFIG REQUIRED COMPONENTS extra pthreads)

include(cmake/sanitizers.cmake)
include(cmake/targets.cmake)

foreach(folder proto core rpc coordinator worker client)
  add_subdirectory(${folder})
endforeach()

include(cmake/install.cmake)

if(HORNBEAM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
