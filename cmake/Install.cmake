# The command, the libraries, their headers, and what find_package(untwist) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/untwist)
set_target_properties(untwist untwist_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS untwist)
install(TARGETS untwist_library EXPORT untwist INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY frontend/include/ TYPE INCLUDE)
install(TARGETS untwist_egraph untwist_dag EXPORT untwist INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/untwist)
install(DIRECTORY egraph DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/untwist FILES_MATCHING PATTERN *.h)
install(FILES extract/dag/dag.h extract/dag/json.h extract/dag/term.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/untwist/extract/dag)
install(EXPORT untwist NAMESPACE untwist:: FILE untwistTargets.cmake DESTINATION ${package_folder})
install(FILES cmake/untwistConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(untwistConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/untwistConfigVersion.cmake DESTINATION ${package_folder})
