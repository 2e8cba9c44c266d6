#include "ir/operation.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "absl/hash/hash.h"
#include "ir/attributes.h"
#include "ir/names.h"
#include "ir/ops/schema.h"
#include "ir/ops/table.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// An output that is wanted is named "y", since inference reads which are.
Node Unnamed(const Node& node) {
  Node unnamed = node;
  unnamed.name.clear();
  unnamed.inputs.clear();
  for (std::string& output : unnamed.outputs) output = output.empty() ? "" : "y";
  return unnamed;
}

// Whether `b` has each attribute of `a` that is not at its default.
bool HasAttributesOf(const Node& a, const Node& b, int64_t opset) {
  return std::ranges::all_of(a.attributes, [&](const Attribute& attribute) {
    const Attribute* other = b.Find(attribute.name);
    return (other != nullptr && SameValue(attribute.value, other->value)) || IsDefault(a, attribute, opset);
  });
}

bool SameButForDefaults(const Node& a, const Node& b, int64_t opset) {
  return HasAttributesOf(a, b, opset) && HasAttributesOf(b, a, opset);
}

}  // namespace

const Shape& UnknownRank() {
  static const auto* const kShape = new Shape{Dim::Unknown()};
  return *kShape;
}

std::optional<Operation> MakeOperation(const Op& op, Signature signature, std::vector<DataType> types, int64_t opset) {
  std::vector<Spelling> spellings = op.spell(signature, opset);
  if (spellings.empty()) return std::nullopt;
  spellings[0].node.outputs.assign(signature.results, "y");
  const int operands = static_cast<int>(signature.operands.size());
  Operation operation = {&op, std::move(types), operands, std::move(signature), std::move(spellings[0]), false, opset};
  if (!operation.spelling.node.IsStandard()) operation.qualified_name = OperatorOf(operation.spelling.node);
  return operation;
}

std::optional<Operation> Operation::Over(Axes axes, int64_t opset) const {
  std::optional<Operation> over =
      MakeOperation(*op, {signature->node, signature->operands, signature->results, std::move(axes)}, types, opset);
  if (over) over->is_exact = is_exact;
  return over;
}

bool Operation::IsEvaluable() const {
  const auto constant = [](const Shape& shape) { return ToInts(shape).has_value(); };
  const auto constant_list = [&](const Spelling::Operand& operand) {
    const auto* list = std::get_if<std::vector<Dim>>(&operand);
    return list == nullptr || constant(*list);
  };
  return !distinct && op != nullptr && op->evaluate != nullptr && !IsVendors(*op) &&
         std::all_of(spelling.shapes.begin(), spelling.shapes.end(), constant) &&
         std::all_of(spelling.operands.begin(), spelling.operands.end(), constant_list);
}

absl::StatusOr<Tensors> Operation::Evaluate(const Tensors& operand_values, int64_t opset) const {
  Tensors tensors(spelling.operands.size());
  std::vector<const Tensor*> inputs(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Spelling::Operand& operand = spelling.operands[i];
    if (const auto* port = std::get_if<Spelling::Port>(&operand)) {
      tensors[i] = operand_values[port->index].Reshaped(*ToInts(spelling.shapes[port->index]));
    } else if (const auto* list = std::get_if<std::vector<Dim>>(&operand)) {
      tensors[i] = Tensor::FromInts(*ToInts(*list));
    } else if (const auto* tensor = std::get_if<Tensor>(&operand)) {
      tensors[i] = *tensor;
    } else {
      continue;
    }
    inputs[i] = &tensors[i];
  }
  return internal::Evaluate(spelling.node, opset, inputs);
}

bool operator==(const Operation& a, const Operation& b) {
  if (a.distinct || b.distinct || a.is_exact != b.is_exact || a.op != b.op || a.types != b.types ||
      a.operands != b.operands)
    return false;
  if (a.signature || b.signature) {
    return a.signature && b.signature && a.signature->axes == b.signature->axes &&
           a.signature->operands == b.signature->operands && a.name() == b.name() &&
           a.signature->node.op == b.signature->node.op &&
           SameButForDefaults(a.signature->node, b.signature->node, a.version);
  }
  const auto same_kind = [](const Spelling::Operand& x, const Spelling::Operand& y) { return x.index() == y.index(); };
  return a.name() == b.name() && (a.op != nullptr || a.spelling.node.domain == b.spelling.node.domain) &&
         a.spelling.shapes == b.spelling.shapes && a.spelling.node.outputs == b.spelling.node.outputs &&
         std::ranges::equal(a.spelling.operands, b.spelling.operands, same_kind) &&
         SameButForDefaults(a.spelling.node, b.spelling.node, a.version);
}

// Enough to spread operations that differ only in an offset or a number.
size_t Operation::HashDetails() const {
  size_t hash = signature ? absl::HashOf(signature->axes) : 0;
  for (const Attribute& attribute : spelling.node.attributes) {
    if (IsDefault(spelling.node, attribute, version)) continue;
    if (const auto* number = std::get_if<int64_t>(&attribute.value)) hash += absl::HashOf(*number);
    if (const auto* number = std::get_if<float>(&attribute.value)) hash += absl::HashOf(*number);
    if (const auto* numbers = std::get_if<Ints>(&attribute.value)) hash += absl::HashOf(*numbers);
  }
  return hash;
}

NodeUse::NodeUse(const Node& node, const Inference& inference, int64_t opset)
    : node_(node), inference_(inference), opset_(opset), op_(FindOp(node, opset)) {
  inputs_.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs_.push_back(name.empty() ? nullptr : &inference.values.at(name));
  for (const std::string& name : node.outputs) outputs_.push_back(name.empty() ? Value{} : inference.values.at(name));
  // Rules take a Gemm for a product of two matrices, which from opset 29 it need not be.
  if (opset >= 29 && node.Is("Gemm") && !outputs_.empty() && ShapeOf(outputs_[0]).size() != 2) op_ = nullptr;
}

bool NodeUse::HasPlainTensors() const {
  const auto plain = [](const Value& value) {
    const Dim size = Product(ShapeOf(value));
    return CategoryOf(value.type) != Category::kOpaque && size != 0 && !size.is_unknown();
  };
  // An empty constant is a list of no axes, or an operand that old opsets could not leave out.
  const auto plain_input = [&](const Value* value) { return value == nullptr || value->tensor || plain(*value); };

  for (size_t i = 0; i < outputs_.size(); ++i) {
    if ((i == 0 || !node_.outputs[i].empty()) && !plain(outputs_[i])) return false;
  }
  return !outputs_.empty() && std::all_of(inputs_.begin(), inputs_.end(), plain_input);
}

std::optional<Layout> NodeUse::Rearrangement() const {
  if (op_ == nullptr || op_->rearrange == nullptr || !HasPlainTensors()) return std::nullopt;
  return op_->rearrange(call(), outputs_[0]);
}

std::optional<NodeUse::Bound> NodeUse::Movable() const {
  if (op_ == nullptr || op_->describe == nullptr || !HasPlainTensors()) return std::nullopt;
  std::optional<Signature> signature = op_->describe(call(), outputs_);
  if (!signature) return std::nullopt;

  Bound bound;
  bound.names.reserve(signature->ports());
  for (const int input : signature->operands) bound.names.push_back(node_.inputs[input]);
  bound.names.insert(bound.names.end(), node_.outputs.begin(), node_.outputs.begin() + signature->results);
  std::vector<DataType> types;
  types.reserve(bound.names.size());
  for (const std::string& name : bound.names) {
    if (name.empty()) return std::nullopt;
    const Value& value = inference_.values.at(name);
    if (CategoryOf(value.type) == Category::kOpaque || std::ranges::count(*value.shape, Dim(0)) > 0)
      return std::nullopt;
    types.push_back(value.type);
  }
  signature->axes = Normalize(signature->axes);
  std::optional<Operation> operation = MakeOperation(*op_, *std::move(signature), std::move(types), opset_);
  if (!operation) return std::nullopt;
  bound.operation = *std::move(operation);
  bound.operation.distinct = op_->is_random != nullptr && op_->is_random(call());
  return bound;
}

std::optional<Spelling> NodeUse::FormOver(const Signature& signature) const {
  Spelling form{Unnamed(node_), std::vector<Spelling::Operand>(inputs_.size())};
  for (int port = 0; port < std::ssize(signature.operands); ++port) {
    form.operands[signature.operands[port]] = Spelling::Port{port};
    form.shapes.push_back(*inputs_[signature.operands[port]]->shape);
  }
  for (int result = 0; result < signature.results; ++result) form.shapes.push_back(*outputs_[result].shape);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Value* input = inputs_[i];
    if (input == nullptr || std::holds_alternative<Spelling::Port>(form.operands[i])) continue;
    if (input->tensor) {
      form.operands[i] = *input->tensor;
    } else if (input->symbolic && input->type == DataType::kInt64 && input->shape->size() == 1 &&
               std::ranges::none_of(*input->symbolic, &Dim::is_unknown)) {
      form.operands[i] = *input->symbolic;
    } else {
      return std::nullopt;
    }
  }
  return form;
}

NodeUse::Bound NodeUse::Fixed() const {
  Bound bound;
  Operation& operation = bound.operation;
  operation.op = op_;
  operation.version = opset_;
  if (op_ != nullptr && IsVendors(*op_)) operation.qualified_name = op_->name;
  if (!node_.IsStandard()) operation.qualified_name = OperatorOf(node_);
  operation.spelling.node = Unnamed(node_);
  for (const std::string& name : node_.inputs) {
    operation.spelling.operands.emplace_back();
    if (name.empty()) continue;
    operation.spelling.operands.back() = Spelling::Port{static_cast<int>(bound.names.size())};
    bound.names.push_back(name);
  }
  for (std::string& name : CapturesOf(node_)) bound.names.push_back(std::move(name));
  operation.operands = static_cast<int>(bound.names.size());
  bound.names.insert(bound.names.end(), node_.outputs.begin(), node_.outputs.end());
  for (const std::string& name : bound.names) {
    operation.types.push_back(name.empty() ? DataType::kUndefined : inference_.values.at(name).type);
    operation.spelling.shapes.push_back(name.empty() ? Shape() : ShapeOf(inference_.values.at(name)));
  }
  operation.distinct = op_ == nullptr
                           ? node_.meaning == nullptr
                           : !SubgraphsOf(node_).empty() || (op_->is_random != nullptr && op_->is_random(call()));
  return bound;
}

}  // namespace untwist::internal
