// The models that the optimizer must return as they are.
#pragma once

#include <optional>
#include <string>

#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// Why no rewrite of `model` is safe, as a clause such as "it has training steps". Nothing for most models.
std::optional<std::string> WhyUntouchable(const Model& model, const Inference& inference);

}  // namespace untwist::internal
