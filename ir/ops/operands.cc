// The part of schema.h that moves an operand between an attribute and an input.
#include <algorithm>
#include <string>
#include <utility>

#include "ir/ops/schema.h"

namespace untwist::internal {
namespace {

using OperandForm = OperandSchema::Form;

// The attribute that says exactly what the input `tensor` does.
std::optional<Attribute::Value> AttributeFor(const Tensor& tensor, OperandForm form) {
  const bool integers = form == OperandForm::kInts || form == OperandForm::kScalar || form == OperandForm::kSingleton;
  const bool list = form == OperandForm::kInts || form == OperandForm::kFloats;
  if (!(integers ? IsInteger(tensor.type()) : IsFloat(tensor.type()))) return std::nullopt;
  if (list ? tensor.rank() > 1 : tensor.size() != 1) return std::nullopt;
  if (integers) return list ? Attribute::Value(tensor.To<int64_t>()) : Attribute::Value(tensor.To<int64_t>()[0]);
  const std::vector<float> floats = tensor.To<float>();
  if (Tensor::From(tensor.type(), tensor.dims(), floats) != tensor) return std::nullopt;
  return list ? Attribute::Value(floats) : Attribute::Value(floats[0]);
}

// Whether a lowered `node` can do without its input `position`, for which it has no attribute.
bool IsNeedless(const Node& node, int position, const Tensor& value) {
  const auto all = [&](int64_t wanted) { return std::ranges::count(value.To<int64_t>(), wanted) == value.size(); };
  if (node.op == "Slice") return position == 4 && IsInteger(value.type()) && all(1);
  return node.op == "Dropout" && position == 2 && value.type() == DataType::kBool && all(0);
}

// Mends what the old form of `node` says in another way, or returns false.
bool FitsOldForm(Node& node, int64_t opset) {
  const Ints axes = node.GetOr("axes", Ints{});
  if (node.op.starts_with("Reduce")) {
    if (axes.empty() && node.GetOr<int64_t>("noop_with_empty_axes", 0) != 0) return false;
    node.Erase("noop_with_empty_axes");
    if (axes.empty()) node.Erase("axes");
    return true;
  }
  // An empty attribute counts as one that is left out.
  const auto is_empty = [](const Attribute& attribute) {
    const auto* values = std::get_if<Ints>(&attribute.value);
    return values != nullptr && values->empty();
  };
  return std::ranges::none_of(node.attributes, is_empty) &&
         (opset >= 11 || std::ranges::none_of(axes, [](int64_t axis) { return axis < 0; }));
}

}  // namespace

std::optional<Tensor> OperandSchema::TensorOf(const Attribute::Value& value, DataType type) const {
  if (const auto* ints = std::get_if<Ints>(&value); ints != nullptr && form == Form::kInts) {
    return Tensor::FromInts(*ints);
  }
  if (const auto* floats = std::get_if<std::vector<float>>(&value); floats != nullptr && form == Form::kFloats) {
    return Tensor::From(DataType::kFloat32, {std::ssize(*floats)}, *floats);
  }
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    if (form == Form::kSingleton) return Tensor::FromInts({*integer});
    if (form == Form::kScalar) return Tensor::FromInts({*integer}).Reshaped({});
  }
  if (const auto* real = std::get_if<float>(&value);
      real != nullptr && (form == Form::kFloat || form == Form::kElement)) {
    const bool converts = form == Form::kElement && (IsFloat(type) || IsInteger(type));
    return Tensor::From(converts ? type : DataType::kFloat32, {}, std::vector{*real});
  }
  return std::nullopt;
}

std::vector<std::pair<int, Tensor>> RaiseAttributes(Node& node, DataType type, int64_t opset) {
  std::vector<std::pair<int, Tensor>> inputs;
  const Schema* schema = SchemaOf(node);
  if (schema == nullptr) return inputs;
  // DFT alone changed its default with its form.
  if (node.op == "DFT" && node.Find("axis") == nullptr) {
    if (const Attribute::Value* axis = DefaultOf(node, "axis", opset)) node.Set("axis", *axis);
  }
  for (const OperandSchema& operand : schema->operands) {
    const Attribute* attribute = node.Find(operand.name);
    if (attribute == nullptr || schema->FindAttribute(operand.name, opset) == nullptr) continue;
    if (std::optional<Tensor> tensor = operand.TensorOf(attribute->value, type)) {
      inputs.emplace_back(operand.position, *std::move(tensor));
      node.Erase(operand.name);
    }
  }
  return inputs;
}

bool LowerInputs(Node& node, int64_t opset, absl::FunctionRef<std::optional<Tensor>(int input)> constant) {
  const Schema* schema = SchemaOf(node);
  const Arity* arity = schema != nullptr ? schema->ArityIn(opset) : nullptr;
  const auto is_later = [&](const OperandSchema& operand) { return opset < operand.first; };
  if (arity == nullptr || std::ranges::none_of(schema->operands, is_later)) return true;

  Node lowered = node;
  bool changed = node.Find("noop_with_empty_axes") != nullptr;
  for (int position = static_cast<int>(arity->inputs.size()); position < std::ssize(node.inputs); ++position) {
    if (node.inputs[position].empty()) continue;
    changed = true;
    const std::optional<Tensor> tensor = constant(position);
    if (!tensor) return false;
    const auto operand = std::ranges::find_if(schema->operands, [&](const OperandSchema& candidate) {
      return candidate.position == position && schema->FindAttribute(candidate.name, opset) != nullptr;
    });
    if (operand == schema->operands.end()) {
      if (!IsNeedless(node, position, *tensor)) return false;
      continue;
    }
    std::optional<Attribute::Value> value = AttributeFor(*tensor, operand->form);
    if (!value) return false;
    lowered.Set(operand->name, *std::move(value));
  }
  if (changed && !FitsOldForm(lowered, opset)) return false;
  lowered.inputs.resize(std::min(lowered.inputs.size(), arity->inputs.size()));
  node = std::move(lowered);
  return true;
}

}  // namespace untwist::internal
