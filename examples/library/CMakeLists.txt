cmake_minimum_required(VERSION 3.22)
project(shrink CXX)

# With -DUNTWIST_SOURCE=FOLDER, untwist is built as a part of this project.
if(UNTWIST_SOURCE)
  add_subdirectory(${UNTWIST_SOURCE} untwist EXCLUDE_FROM_ALL)
else()
  find_package(untwist REQUIRED)
endif()

add_executable(shrink shrink.cc)
target_link_libraries(shrink PRIVATE untwist::untwist)

add_executable(in_memory in_memory.cc)
target_link_libraries(in_memory PRIVATE untwist::untwist)
