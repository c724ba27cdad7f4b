hornbeam_library(report PUBLIC hornbeam_model nlohmann_json::nlohmann_json)

# Embeds each file of assets/ as a string. Editing one makes CMake run again.
foreach(asset page.html page.css dom.js charts.js tree.js page.js)
  string(MAKE_C_IDENTIFIER ${asset} variable)
  file(READ assets/${asset} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS assets/${asset})
endforeach()
configure_file(assets.h.in embedded/client/report/assets.h @ONLY)
target_include_directories(hornbeam_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
