set(HORNBEAM_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(HORNBEAM_SANITIZE)
  add_compile_options(-fsanitize=${HORNBEAM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -Wno-maybe-uninitialized -Wno-tsan)
  add_link_options(-fsanitize=${HORNBEAM_SANITIZE})
  # GCC 15 cannot compile absl::flat_hash_map with these three checks.
  add_compile_options(-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  # A precompiled header must come first, so it takes the place of the forced include.
  set(HORNBEAM_FIRST_HEADER ${CMAKE_CURRENT_LIST_DIR}/prebuilt_abseil.h)
  add_library(hornbeam_prebuilt_abseil STATIC ${CMAKE_CURRENT_LIST_DIR}/prebuilt_abseil.cc)
  link_libraries($<BUILD_LOCAL_INTERFACE:hornbeam_prebuilt_abseil>)
endif()
