// The models that the optimizer must return as they are.
#pragma once

#include <optional>
#include <string>

#include "ir/flow/flatten.h"
#include "ir/model.h"

namespace untwist::internal {

// Why no rewrite of `model` is safe, as a clause such as "it has training steps". Nothing for most models.
std::optional<std::string> WhyUntouchable(const Model& model);

// Likewise, why `flat`, which was made of `model`, must not take its place.
std::optional<std::string> WhyNotInlined(const Model& model, const Flattened& flat);

}  // namespace untwist::internal
