find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

untwist_sources(sources json/*.cc onnx/*.cc storage/*.cc)
add_library(untwist_formats STATIC cost_file.cc files.cc ${sources})
target_link_libraries(untwist_formats
  PUBLIC untwist_extract absl::cord
  PRIVATE nlohmann_json::nlohmann_json onnx_proto protobuf::libprotobuf)

untwist_sources(sources verify/*.cc)
add_library(untwist_optimizer STATIC fixed_sizes.cc optimize.cc traffic.cc ${sources})
target_link_libraries(untwist_optimizer PUBLIC untwist_extract absl::time)

find_package(CLI11 REQUIRED)

add_executable(untwist main.cc report.cc)
target_compile_definitions(untwist PRIVATE UNTWIST_VERSION="${PROJECT_VERSION}")
target_link_libraries(untwist PRIVATE untwist_formats untwist_optimizer CLI11::CLI11 nlohmann_json::nlohmann_json)
