find_package(benchmark REQUIRED)

add_executable(bench_scale graphs.cc main.cc)
target_link_libraries(bench_scale PRIVATE untwist_allocator untwist_optimizer benchmark::benchmark_main)
add_dependencies(benchmarks bench_scale)
