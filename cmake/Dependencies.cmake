# Finds the system's libraries, or says how to install them.

# From release 22 on, only protobuf's own package file knows that it needs Abseil.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)

set(missing)
foreach(package IN ITEMS absl CLI11 Eigen3 nlohmann_json Protobuf ONNX Threads)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR
    "untwist cannot find ${missing}. On Debian or Ubuntu, run\n"
    "  sudo apt-get install libabsl-dev libcli11-dev libeigen3-dev nlohmann-json3-dev libprotobuf-dev libonnx-dev\n")
endif()

# Older releases of ONNX export their targets without a namespace.
set(onnx_messages $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)
