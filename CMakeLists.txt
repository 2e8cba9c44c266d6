cmake_minimum_required(VERSION 3.22)
project(untwist VERSION 0.1.0 LANGUAGES CXX)

option(UNTWIST_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(UNTWIST_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The libraries also go into shared objects, such as the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Folded constants must have the same bytes on every processor, so a*b+c is never fused.
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers -ffp-contract=off)

# GCC 12 raises these falsely inside its own strings, vectors and variants.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-stringop-overflow -Wno-free-nonheap-object -Wno-maybe-uninitialized)
endif()

include(cmake/Dependencies.cmake)

# Lists the .cc files below the current folder, so that adding an operator, a rule or a test touches one file.
macro(untwist_sources variable)
  file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS ${ARGN})
endmacro()

add_subdirectory(egraph)
add_subdirectory(ir)
add_subdirectory(rules)
add_subdirectory(extract)
add_subdirectory(frontend)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Install.cmake)
  include(cmake/ExportBuilt.cmake)
endif()
if(UNTWIST_TESTS OR UNTWIST_BENCHMARKS)
  add_subdirectory(bench/graphs)
endif()
if(UNTWIST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(UNTWIST_BENCHMARKS)
  add_subdirectory(bench)
endif()
include(cmake/Precompile.cmake)
