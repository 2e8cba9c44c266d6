#include "ir/ops/apply.h"

#include <utility>

#include "ir/status.h"

namespace untwist::internal {

absl::StatusOr<Tensor> Apply(const std::string& op, const Tensors& inputs, std::vector<Attribute> attributes) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(inputs.size());
  for (const Tensor& input : inputs) pointers.push_back(&input);
  const Node node = {op, std::vector<std::string>(inputs.size(), "x"), {"y"}, std::move(attributes)};
  ASSIGN_OR_RETURN(Tensors outputs, Evaluate(node, kNewestOpset, pointers));
  return std::move(outputs[0]);
}

Tensor Transposed(const Tensor& tensor, const Ints& perm) {
  return tensor.Strided(Permute(tensor.dims(), perm), Permute(StridesOf(tensor.dims()), perm));
}

Tensor Converted(const Tensor& tensor, DataType type) {
  return tensor.type() == type ? tensor : Tensor::From(type, tensor.dims(), tensor.To<double>());
}

}  // namespace untwist::internal
