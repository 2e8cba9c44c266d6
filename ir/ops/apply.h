// Evaluates one operator in terms of others.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// The first result of the standard operator `op`, in the newest opset.
absl::StatusOr<Tensor> Apply(const std::string& op, const Tensors& inputs, std::vector<Attribute> attributes = {});

// `tensor` with its axes in the order `perm`.
Tensor Transposed(const Tensor& tensor, const Ints& perm);

// The real `tensor` in the real `type`.
Tensor Converted(const Tensor& tensor, DataType type);

}  // namespace untwist::internal
