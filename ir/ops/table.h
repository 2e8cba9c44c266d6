// The operator table as a whole, and the vendor's part in it.
#pragma once

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "ir/model.h"
#include "ir/ops/op.h"

namespace untwist::internal {

inline constexpr absl::string_view kMicrosoftDomain = "com.microsoft";

std::vector<const Op*> AllOps();

// Whether the row is of an operator that ONNX does not define. None is ever folded. Those that ONNX Runtime adds to
// the standard domain are named as in "onnxruntime.SimplifiedLayerNormalization".
inline bool IsVendors(const Op& op) { return absl::StrContains(op.name, '.'); }

// Whether each element of the result comes from the elements of the operands at that place.
bool IsElementwise(const Op& op);

// Sets Node::is_redefined throughout a model that has been read.
void MarkRedefined(Model& model);

}  // namespace untwist::internal
