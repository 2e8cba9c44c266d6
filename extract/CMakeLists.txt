add_subdirectory(dag)
add_subdirectory(solver)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(untwist_extract STATIC ${sources})
target_link_libraries(untwist_extract PUBLIC untwist_rules untwist_solver)
