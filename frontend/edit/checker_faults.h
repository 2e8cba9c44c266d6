// Where ONNX's own shape inference departs from what runs.
#pragma once

#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// Whether that inference gives a node of `model` a wrong shape. ONNX's checker then refuses the true shapes of all that
// follows the node.
bool MisleadsChecker(const Model& model, const Inference& inference);

}  // namespace untwist::internal
