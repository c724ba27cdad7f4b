hornbeam_library(rpc HEADERS grpc
  PUBLIC hornbeam_grpc hornbeam_util prometheus-cpp::core
  PRIVATE absl::log_globals gRPC::grpc++_reflection libevent::extra libevent::pthreads OpenSSL::SSL)
