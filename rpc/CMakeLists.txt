hornbeam_library(rpc HEADERS grpc
  PUBLIC hornbeam_grpc hornbeam_util prometheus-cpp::core
  PRIVATE absl::log_globals gRPC::grpc++_reflection libevent::extra libevent::pthreads OpenSSL::SSL)

add_custom_command(
  OUTPUT health.pb.cc health.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. health.proto
  DEPENDS health.proto)
add_custom_target(hornbeam_health_protoc DEPENDS health.pb.h)
add_dependencies(hornbeam_generated hornbeam_health_protoc)
target_sources(hornbeam_rpc PRIVATE health.pb.cc)
set_source_files_properties(health.pb.cc PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(hornbeam_rpc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
