cmake_minimum_required(VERSION 3.22)
project(calculus LANGUAGES CXX)

# With -DUNTWIST_SOURCE=path, this uses two folders of a checkout in place of an installed untwist.
if(UNTWIST_SOURCE)
  add_subdirectory(${UNTWIST_SOURCE}/extract/dag dag)
else()
  find_package(untwist REQUIRED)
endif()

add_executable(calculus main.cc)
target_link_libraries(calculus PRIVATE untwist::dag)
