hornbeam_library(coordinator HEADERS grpc PUBLIC hornbeam_model hornbeam_rpc
  PRIVATE nlohmann_json::nlohmann_json)
