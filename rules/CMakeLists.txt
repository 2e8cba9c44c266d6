untwist_sources(sources *.cc)
add_library(untwist_rules STATIC ${sources})
target_link_libraries(untwist_rules PUBLIC untwist_egraph untwist_ir)
