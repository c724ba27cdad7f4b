hornbeam_library(coordinator HEADERS grpc PUBLIC hornbeam_model hornbeam_rpc)
