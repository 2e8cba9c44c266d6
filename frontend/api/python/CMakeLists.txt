# Only `pip` builds this folder, by way of scikit-build-core.
find_package(Python COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "untwist cannot find Python's headers. On Debian or Ubuntu, run\n  sudo apt-get install python3-dev\n")
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS module.cc)
set(UNTWIST_BUILT "" CACHE PATH "A build of this checkout, whose libraries the module takes")
if(UNTWIST_BUILT)
  include(${UNTWIST_BUILT}/untwistBuilt.cmake)
  target_link_libraries(_core PRIVATE built::untwist_cli)
else()
  target_link_libraries(_core PRIVATE untwist_cli)
endif()
install(TARGETS _core DESTINATION untwist)

# The wheel carries its shared libraries. They are found through an RPATH, which comes before LD_LIBRARY_PATH.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  target_link_options(_core PRIVATE LINKER:--disable-new-dtags)
  install(CODE "
    set(module [[$<TARGET_FILE:_core>]])
    set(licences [[${SKBUILD_METADATA_DIR}/licenses]])
    set(nanobind [[${NB_DIR}]])
    set(compiled_in [[${CLI11_CONFIG};${Eigen3_CONFIG};${nlohmann_json_CONFIG}]])")
  install(SCRIPT bundle.cmake)
  install(SCRIPT licences.cmake)
endif()
