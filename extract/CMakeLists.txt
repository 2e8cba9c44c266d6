add_subdirectory(dag)
add_subdirectory(solver)

untwist_sources(sources choose/*.cc emit/*.cc target/*.cc)
add_library(untwist_extract STATIC extract.cc ${sources})
target_link_libraries(untwist_extract PUBLIC untwist_rules untwist_solver)
