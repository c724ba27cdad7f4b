hornbeam_library(report PUBLIC hornbeam_model nlohmann_json::nlohmann_json)
