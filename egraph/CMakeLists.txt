# This folder also works alone, by add_subdirectory, and then needs only Abseil.
if(TARGET untwist_egraph)
  return()
endif()
if(NOT TARGET absl::span)
  find_package(absl REQUIRED)
endif()

add_library(untwist_egraph INTERFACE)
add_library(untwist::egraph ALIAS untwist_egraph)
set_target_properties(untwist_egraph PROPERTIES EXPORT_NAME egraph)
target_compile_features(untwist_egraph INTERFACE cxx_std_20)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
target_include_directories(untwist_egraph INTERFACE $<BUILD_INTERFACE:${root}>)
target_link_libraries(untwist_egraph INTERFACE
  absl::flat_hash_map absl::flat_hash_set absl::hash absl::inlined_vector absl::span absl::statusor absl::strings
  absl::time)
