find_package(ONNX CONFIG REQUIRED)
hornbeam_library(onnx PUBLIC hornbeam_model PRIVATE ONNX::onnx_proto nlohmann_json::nlohmann_json)
