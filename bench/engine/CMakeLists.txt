add_executable(bench_engine main.cc)
target_link_libraries(bench_engine PRIVATE untwist::egraph)
add_dependencies(benchmarks bench_engine)
