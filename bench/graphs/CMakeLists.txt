untwist_sources(sources *.cc)
add_library(untwist_graphs STATIC ${sources})
target_link_libraries(untwist_graphs PUBLIC untwist_ir)
