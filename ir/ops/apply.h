// Infers or evaluates one operator in terms of others.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// The first result of the standard operator `op`, in the newest opset.
absl::StatusOr<Tensor> Apply(const std::string& op, const Tensors& inputs, std::vector<Attribute> attributes = {});

// Those attributes of `node` that the standard operator `op` has too.
std::vector<Attribute> AttributesFor(const std::string& op, const Node& node);

// The shape of the first result of `op`, with those attributes, on operands of `shapes`.
absl::StatusOr<std::optional<Shape>> ShapeAs(const std::string& op, const Node& node,
                                             const std::vector<std::optional<Shape>>& shapes);

// The tensors of those of the first `count` inputs that are given, in `evaluate`.
Tensors FirstTensors(const Call& call, size_t count);

// `tensor` with its axes in the order `perm`.
Tensor Transposed(const Tensor& tensor, const Ints& perm);

// The real `tensor` in the real `type`.
Tensor Converted(const Tensor& tensor, DataType type);

// The real tensor of input `index` as float64, in `evaluate`.
inline Tensor Float64At(const Call& call, int index) {
  return Converted(*call.inputs[index]->tensor, DataType::kFloat64);
}

}  // namespace untwist::internal
