untwist_sources(sources *.cc)
add_library(untwist_ir STATIC ${sources})
target_include_directories(untwist_ir PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(untwist_ir
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::hash absl::inlined_vector absl::span
         absl::status absl::statusor absl::str_format absl::strings
  PRIVATE Eigen3::Eigen)
