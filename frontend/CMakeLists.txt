untwist_sources(sources formats/*.cc)
foreach(name IN ITEMS onnx portable fused onnxruntime)
  file(READ formats/targets/${name}.json text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS formats/targets/${name}.json)
  string(APPEND targets "{\"${name}\", R\"json(${text})json\"},")
endforeach()
configure_file(formats/targets/built_in.cc.in built_in_targets.cc @ONLY)
add_library(untwist_formats STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/built_in_targets.cc)
target_link_libraries(untwist_formats
  PUBLIC untwist_dag untwist_extract absl::cord
  PRIVATE nlohmann_json::nlohmann_json ${onnx_messages} protobuf::libprotobuf)

untwist_sources(sources driver/*.cc edit/*.cc verify/*.cc)
add_library(untwist_optimizer STATIC ${sources})
target_link_libraries(untwist_optimizer PUBLIC untwist_extract absl::time)

# What the command, the library and the Python module share.
file(GLOB sources CONFIGURE_DEPENDS api/*.cc explain/*.cc)
list(FILTER sources EXCLUDE REGEX "/library.cc$")
add_library(untwist_requests STATIC ${sources})
target_include_directories(untwist_requests PUBLIC include)
target_link_libraries(untwist_requests PUBLIC untwist_formats untwist_optimizer PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(explain/page)

untwist_sources(sources cli/*.cc)
list(FILTER sources EXCLUDE REGEX "/(main|allocator).cc$")
add_library(untwist_cli STATIC ${sources})
target_compile_definitions(untwist_cli PUBLIC UNTWIST_VERSION="${PROJECT_VERSION}")
target_link_libraries(untwist_cli PUBLIC untwist_requests PRIVATE untwist_page CLI11::CLI11 Threads::Threads)

if(SKBUILD)
  add_subdirectory(api/python)
  return()
endif()

# Programs run a fifth faster on jemalloc, which is optional. Libraries leave the allocator to their users.
add_library(untwist_allocator INTERFACE)
find_library(UNTWIST_JEMALLOC jemalloc)
if(UNTWIST_JEMALLOC AND NOT UNTWIST_SANITIZED)
  target_sources(untwist_allocator INTERFACE cli/allocator.cc)
  target_link_libraries(untwist_allocator INTERFACE ${UNTWIST_JEMALLOC})
endif()

add_executable(untwist cli/main.cc)
target_link_libraries(untwist PRIVATE untwist_allocator untwist_cli)

# It is shared so that its users need none of our dependencies' headers or packages.
add_library(untwist_library SHARED api/library.cc)
add_library(untwist::untwist ALIAS untwist_library)
set_target_properties(untwist_library PROPERTIES
  OUTPUT_NAME untwist EXPORT_NAME untwist VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(untwist_library INTERFACE cxx_std_17)
target_include_directories(untwist_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(untwist_library PRIVATE untwist_requests)
