find_package(GTest REQUIRED)
include(GoogleTest)

# Tests are many and short, so compiling them well would cost more than it saves.
add_compile_options(-O0)

option(UNTWIST_SANITIZED "The flags turn on Clang's sanitizers: build the fuzzers, and run fewer random cases" OFF)
add_compile_definitions(UNTWIST_SANITIZED=$<BOOL:${UNTWIST_SANITIZED}>)

# One program for the tests in `folder`, linked with the libraries that follow.
function(untwist_tests folder)
  untwist_sources(sources ${folder}/*.cc)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
    target_compile_definitions(${folder}_test PRIVATE UNTWIST_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST)
  endif()
endfunction()

add_library(untwist_test_graphs STATIC support/signature_check.cc)
target_link_libraries(untwist_test_graphs PUBLIC untwist_graphs)

add_library(untwist_test_optimizer STATIC support/optimized.cc)
target_link_libraries(untwist_test_optimizer PUBLIC untwist_optimizer untwist_test_graphs GTest::gtest)

untwist_tests(egraph untwist_egraph)
untwist_tests(ir untwist_test_graphs)
untwist_tests(rules untwist_test_optimizer)
untwist_tests(extract untwist_dag untwist_test_optimizer)
untwist_tests(frontend untwist_requests untwist_test_optimizer ${onnx_messages})
add_dependencies(frontend_test untwist)
set_source_files_properties(frontend/command_test.cc PROPERTIES COMPILE_DEFINITIONS UNTWIST_COMMAND="$<TARGET_FILE:untwist>")
untwist_tests(library untwist_library)
if(UNTWIST_SANITIZED)
  add_subdirectory(fuzz)
endif()
if(UNTWIST_BENCHMARKS)
  untwist_tests(bench untwist_baselines untwist_test_optimizer)
endif()
