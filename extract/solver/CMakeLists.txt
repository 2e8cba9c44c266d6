untwist_sources(sources *.cc)
add_library(untwist_solver STATIC ${sources})
target_include_directories(untwist_solver PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(untwist_solver PUBLIC absl::inlined_vector absl::span
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::strings)
