# What `cmake --install` puts in place: the binary (component "runtime"), and the client library
# with its headers and CMake package (component "development").
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The binary keeps finding the libraries that it was built with, with no environment activated. Were
# its search path rewritten at install time, CMake would leave an empty entry in it, which means the
# current folder.
set_target_properties(hornbeam PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_property(TARGET hornbeam APPEND PROPERTY INSTALL_RPATH ${CMAKE_BUILD_RPATH})
install(TARGETS hornbeam COMPONENT runtime)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/hornbeam COMPONENT runtime)
install(DIRECTORY deploy examples proto DESTINATION ${CMAKE_INSTALL_DATADIR}/hornbeam
        USE_SOURCE_PERMISSIONS COMPONENT runtime PATTERN proto/CMakeLists.txt EXCLUDE)

# hornbeam::client and the static libraries under it.
foreach(name client model net tree table util rpc grpc proto)
  set_target_properties(hornbeam_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS hornbeam_${name} EXPORT hornbeam
          ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/hornbeam COMPONENT development
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/hornbeam)
endforeach()
target_compile_features(hornbeam_client INTERFACE cxx_std_20)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/hornbeam)
file(GLOB client_headers client/*.h)
install(FILES ${client_headers} DESTINATION ${headers}/client COMPONENT development)
install(DIRECTORY core rpc ${PROJECT_BINARY_DIR}/proto/hornbeam/v1 DESTINATION ${headers}
        COMPONENT development FILES_MATCHING PATTERN "*.h")

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/hornbeam)
write_basic_package_version_file(hornbeam-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT hornbeam NAMESPACE hornbeam:: FILE hornbeam-targets.cmake DESTINATION ${package}
        COMPONENT development)
install(FILES cmake/hornbeam-config.cmake ${PROJECT_BINARY_DIR}/hornbeam-config-version.cmake
        DESTINATION ${package} COMPONENT development)
