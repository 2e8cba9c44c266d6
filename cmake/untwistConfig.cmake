# Only untwist::egraph and untwist::dag need Abseil.
find_package(absl QUIET)
include(${CMAKE_CURRENT_LIST_DIR}/untwistTargets.cmake)
