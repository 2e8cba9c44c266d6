cmake_minimum_required(VERSION 3.22)
project(lambda LANGUAGES CXX)

# With -DUNTWIST_SOURCE=path, this uses the egraph folder of a checkout in place of an installed untwist.
if(UNTWIST_SOURCE)
  add_subdirectory(${UNTWIST_SOURCE}/egraph egraph)
else()
  find_package(untwist REQUIRED)
endif()

add_executable(lambda main.cc)
target_link_libraries(lambda PRIVATE untwist::egraph)
