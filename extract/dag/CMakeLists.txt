# This folder also works alone, with the egraph folder and Abseil.
cmake_minimum_required(VERSION 3.22)
project(untwist_dag LANGUAGES CXX)
add_subdirectory(../../egraph egraph)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(untwist_dag STATIC ${sources})
add_library(untwist::dag ALIAS untwist_dag)
set_target_properties(untwist_dag PROPERTIES EXPORT_NAME dag)
target_link_libraries(untwist_dag PUBLIC untwist_egraph)
