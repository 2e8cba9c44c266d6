#include "ir/ops/apply.h"

#include <utility>

#include "ir/ops/schema.h"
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

std::vector<Attribute> AttributesFor(const std::string& op, const Node& node) {
  std::vector<Attribute> attributes = node.attributes;
  std::erase_if(attributes, [schema = StandardSchema(op)](const Attribute& attribute) {
    return schema->FindAttribute(attribute.name, kNewestOpset) == nullptr;
  });
  return attributes;
}

absl::StatusOr<std::optional<Shape>> ShapeAs(const std::string& op, const Node& node,
                                             const std::vector<std::optional<Shape>>& shapes) {
  Values values(shapes.size());
  std::vector<const Value*> inputs(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    values[i].shape = shapes[i];
    inputs[i] = &values[i];
  }
  const Node standard = {op, std::vector<std::string>(shapes.size(), "x"), {"y"}, AttributesFor(op, node)};
  const Op* row = FindOp(standard, kNewestOpset);
  if (row == nullptr) return Unsupported("this is no known use of ", op);
  ASSIGN_OR_RETURN(Values outputs, row->infer({standard, kNewestOpset, inputs}));
  return std::move(outputs[0].shape);
}

Tensors FirstTensors(const Call& call, size_t count) {
  Tensors tensors;
  for (const Value* input : call.inputs.subspan(0, count)) {
    if (input != nullptr) tensors.push_back(*input->tensor);
  }
  return tensors;
}

Tensor Transposed(const Tensor& tensor, const Ints& perm) {
  return tensor.Strided(Permute(tensor.dims(), perm), Permute(StridesOf(tensor.dims()), perm));
}

Tensor Converted(const Tensor& tensor, DataType type) {
  return tensor.type() == type ? tensor : Tensor::From(type, tensor.dims(), tensor.To<double>());
}

}  // namespace untwist::internal
