hornbeam_library(worker HEADERS grpc PUBLIC hornbeam_model hornbeam_rpc)
