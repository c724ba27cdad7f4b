hornbeam_library(rpc HEADERS grpc
  PUBLIC hornbeam_grpc hornbeam_util prometheus-cpp::pull
  PRIVATE gRPC::grpc++_reflection)
