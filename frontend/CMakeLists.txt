find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

untwist_sources(sources json/*.cc onnx/*.cc storage/*.cc)
add_library(untwist_formats STATIC files.cc ${sources})
target_link_libraries(untwist_formats
  PUBLIC untwist_ir absl::cord
  PRIVATE nlohmann_json::nlohmann_json onnx_proto protobuf::libprotobuf)
