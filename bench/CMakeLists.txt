# `./dev bench` builds this target, on which each benchmark's program hangs.
add_custom_target(benchmarks)
add_subdirectory(scale)
add_subdirectory(passes)
add_subdirectory(engine)
