untwist_sources(sources *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc)
add_library(untwist_baselines STATIC ${sources})
target_link_libraries(untwist_baselines PUBLIC untwist_optimizer)

add_executable(bench_passes main.cc)
target_link_libraries(bench_passes
  PRIVATE untwist_baselines untwist_formats untwist_graphs CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(benchmarks bench_passes)
