# Linked into every test program of a thread-sanitizer build.
add_library(hornbeam_abseil_ordering OBJECT abseil_ordering.cc)
set_target_properties(hornbeam_abseil_ordering PROPERTIES EXCLUDE_FROM_ALL ON)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS abseil_ordering.cc)
file(STRINGS abseil_ordering.cc symbols REGEX "^WRAP\\(")
list(TRANSFORM symbols REPLACE "^WRAP\\(([^,]+),.*" "LINKER:--wrap=\\1")
target_link_options(hornbeam_abseil_ordering INTERFACE ${symbols})
target_link_libraries(hornbeam_abseil_ordering PUBLIC absl::synchronization)
