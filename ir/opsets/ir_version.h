// The version of ONNX's file format that a model needs.
#pragma once

#include <cstdint>

#include "ir/model.h"

namespace untwist::internal {

// The lowest IR version, at least 4, that has the opsets, types and features of `model`.
int64_t LowestIrVersion(const Model& model);

}  // namespace untwist::internal
