# find_package(hornbeam) defines hornbeam::client. It is a static library, so a program that links
# it needs the libraries under it too.
include(CMakeFindDependencyMacro)

find_dependency(Threads)
find_dependency(OpenMP COMPONENTS CXX)
foreach(dependency absl Protobuf gRPC prometheus-cpp Arrow Parquet hwy dnnl TBB nlohmann_json)
  find_dependency(${dependency} CONFIG)
endforeach()
find_dependency(OpenSSL)
find_dependency(Libevent CONFIG COMPONENTS extra pthreads)

include(${CMAKE_CURRENT_LIST_DIR}/hornbeam-targets.cmake)
