hornbeam_library(client HEADERS grpc PUBLIC hornbeam_model hornbeam_rpc)

add_subdirectory(onnx)
add_subdirectory(report)
add_subdirectory(cli)
