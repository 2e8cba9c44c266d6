add_library(untwist_egraph INTERFACE)
target_include_directories(untwist_egraph INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(untwist_egraph INTERFACE
  absl::flat_hash_map absl::flat_hash_set absl::hash absl::inlined_vector absl::span absl::strings absl::time)
