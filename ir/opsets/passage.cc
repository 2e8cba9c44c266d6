#include "ir/opsets/passage.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "ir/ops/apply.h"
#include "ir/ops/schema.h"
#include "ir/ops/support.h"
#include "ir/opsets/changes.h"
#include "ir/opsets/types.h"

namespace untwist::internal {
namespace {

absl::Span<const Change> ChangesOf(absl::string_view op) {
  using ByOperator = absl::flat_hash_map<absl::string_view, std::vector<Change>>;
  static const ByOperator& changes = *[] {
    auto* all = new ByOperator;
    for (const absl::Span<const Change> group : {MovingChanges(), ComputingChanges()}) {
      for (const Change& change : group) {
        for (const absl::string_view name : absl::StrSplit(change.ops, ' ')) (*all)[name].push_back(change);
      }
    }
    return all;
  }();
  const auto found = changes.find(op);
  return found != changes.end() ? found->second : absl::Span<const Change>();
}

// A value of an attribute that only some of the opsets with that attribute have.
struct LimitedValue {
  const char* ops;
  const char* attribute;
  const char* values;
  int64_t first;
  int64_t last = kNewestOpset;
};

constexpr LimitedValue kLimitedValues[] = {
    {"Pad", "mode", "wrap", 19},
    {"Resize", "coordinate_transformation_mode", "half_pixel_symmetric", 19},
    {"Resize", "coordinate_transformation_mode", "tf_half_pixel_for_nn", 11, 12},
    {"Resize", "mode", "cubic", 11},
    {"ScatterElements ScatterND", "reduction", "max min", 18},
    {"ScatterElements ScatterND", "reduction", "mean", 29},
};

bool FitsPattern(const std::vector<std::string>& names, absl::string_view pattern) {
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == 'x' && (i >= names.size() || names[i].empty())) return false;
  }
  return names.size() <= pattern.size() || absl::EndsWith(pattern, "*");
}

bool IsShortList(const Value* value) {
  return value != nullptr && value->tensor && value->tensor->size() <= 2 * kMaxRank;
}

void DropTrailingGaps(std::vector<std::string>& names) {
  while (!names.empty() && names.back().empty()) names.pop_back();
}

}  // namespace

absl::Status Passage::Convert(Node node, int64_t from, Arrivals& out) {
  Passage passage(std::move(node), from, out);
  if (passage.node_.outputs.empty()) return Unsupported("it has no result");
  while (passage.opset_ != out.opset) {
    RETURN_IF_ERROR(passage.Step(passage.opset_ + (from < out.opset ? 1 : -1)));
    if (passage.is_replaced_) return absl::OkStatus();
  }
  RETURN_IF_ERROR(passage.CheckArrival());
  out.nodes.push_back(std::move(passage.node_));
  return absl::OkStatus();
}

absl::Status Passage::Step(int64_t next) {
  const Schema& before = *StandardSchema(node_.op);
  for (const Change& change : ChangesOf(node_.op)) {
    const auto step = next < opset_ ? change.down : change.up;
    if (change.opset != std::max(opset_, next) || step == nullptr) continue;
    RETURN_IF_ERROR(step(*this));
    RETURN_IF_ERROR(added_);
    if (is_replaced_) return absl::OkStatus();
  }
  const Schema& after = *StandardSchema(node_.op);
  const Arity* arity = after.ArityIn(next);
  if (arity == nullptr) return Unsupported("opset ", to(), " has no ", node_.op);
  RETURN_IF_ERROR(MoveOperands(next));
  for (const Attribute& attribute : std::vector(node_.attributes)) {
    if (after.FindAttribute(attribute.name, next) != nullptr) continue;
    if (&before == &after && !IsDefault(node_, attribute, opset_)) {
      return Unsupported(node_.op, " has no attribute ", Quoted(attribute.name), " in opset ", to());
    }
    node_.Erase(attribute.name);
  }
  if (arity != before.ArityIn(opset_)) {
    if (!absl::EndsWith(arity->inputs, "*")) DropTrailingGaps(node_.inputs);
    if (!absl::EndsWith(arity->outputs, "*")) DropTrailingGaps(node_.outputs);
  }
  opset_ = next;
  return absl::OkStatus();
}

absl::Status Passage::MoveOperands(int64_t next) {
  const std::vector<OperandSchema>& operands = StandardSchema(node_.op)->operands;
  if (std::ranges::count(operands, std::max(opset_, next), &OperandSchema::first) == 0) return absl::OkStatus();
  if (next > opset_) {
    for (auto& [position, tensor] : RaiseAttributes(node_, Input(0).type, opset_)) {
      SetInput(position, Store(std::move(tensor)));
    }
  } else if (!LowerInputs(node_, next, [&](int input) { return Input(input).tensor; })) {
    return Unsupported("in opset ", to(), ", ", node_.op, " takes attributes, which cannot say what these inputs do");
  }
  return absl::OkStatus();
}

absl::Status Passage::CheckArrival() const {
  const Arity& arity = *StandardSchema(node_.op)->ArityIn(opset_);
  if (!FitsPattern(node_.inputs, arity.inputs) || !FitsPattern(node_.outputs, arity.outputs)) {
    return Unsupported(node_.op, " has other inputs or results in opset ", opset_);
  }
  for (const LimitedValue& limited : kLimitedValues) {
    const auto* value = node_.Get<std::string>(limited.attribute);
    if (value == nullptr || (limited.first <= opset_ && opset_ <= limited.last)) continue;
    if (IsListedIn(limited.ops, node_.op) && IsListedIn(limited.values, *value)) {
      return Unsupported(node_.op, " has no ", limited.attribute, " ", Quoted(*value), " in opset ", opset_);
    }
  }
  const auto types_of = [&](const std::vector<std::string>& names) {
    std::vector<DataType> types;
    types.reserve(names.size());
    for (const std::string& name : names) types.push_back(ValueOf(name).type);
    return types;
  };
  return CheckTypes(node_.op, types_of(node_.inputs), types_of(node_.outputs), from_, opset_);
}

const Value& Passage::ValueOf(const std::string& name) const {
  static const Value& nothing = *new Value;
  if (const auto added = out_.values.find(name); added != out_.values.end()) return added->second;
  const auto found = out_.inference.values.find(name);
  return found != out_.inference.values.end() ? found->second : nothing;
}

std::vector<const Value*> Passage::OperandsOf(const Node& node) const {
  std::vector<const Value*> operands;
  operands.reserve(node.inputs.size());
  for (const std::string& input : node.inputs) operands.push_back(input.empty() ? nullptr : &ValueOf(input));
  return operands;
}

absl::Status Passage::CheckRuns() const {
  const Op* row = FindOp(node_, opset_);
  if (row == nullptr) return Unsupported("this is no known use of ", node_.op);
  const std::vector<const Value*> operands = OperandsOf(node_);
  const absl::Status status = row->infer({node_, opset_, operands}).status();
  return status.ok() ? status : Unsupported(status.message());
}

absl::StatusOr<Shape> Passage::ShapeOf(size_t input) const {
  if (Input(input).shape) return *Input(input).shape;
  return Unsupported("opset ", to(), " needs the rank of input ", input, ", which is not known");
}

absl::StatusOr<int64_t> Passage::SizeOf(size_t input, int64_t axis) const {
  ASSIGN_OR_RETURN(const Shape shape, ShapeOf(input));
  const absl::StatusOr<int> index = NormalizeAxis(axis, shape.size());
  if (index.ok() && shape[*index].is_constant()) return shape[*index].constant();
  return Unsupported("opset ", to(), " needs a fixed size for axis ", axis, " of input ", input);
}

absl::StatusOr<DataType> Passage::TypeOf(size_t input) const {
  if (Input(input).type != DataType::kUndefined) return Input(input).type;
  return Unsupported("opset ", to(), " needs the type of input ", input, ", which is not known");
}

absl::StatusOr<Ints> Passage::IntsOf(size_t input) const {
  const std::optional<Tensor>& tensor = Input(input).tensor;
  if (tensor && IsInteger(tensor->type())) return tensor->To<int64_t>();
  return Unsupported("opset ", to(), " needs input ", input, " to be a constant");
}

void Passage::SetInput(size_t input, std::string name) {
  node_.inputs.resize(std::max(node_.inputs.size(), input + 1));
  node_.inputs[input] = std::move(name);
  DropTrailingGaps(node_.inputs);
}

std::string Passage::Store(Tensor tensor) {
  std::string name = out_.names.NewName(node_.outputs[0]);
  out_.values[name] = Value::Of(tensor);
  out_.constants.push_back({name, std::move(tensor)});
  return name;
}

std::string Passage::Add(const std::string& op, std::vector<std::string> inputs, std::vector<Attribute> attributes) {
  std::string name = out_.names.NewName(node_.outputs[0]);
  Node node = {op, std::move(inputs), {name}, std::move(attributes)};
  const std::vector<const Value*> operands = OperandsOf(node);
  // Lists stay constants, which older opsets can take as attributes.
  if (op != "Expand" && std::ranges::all_of(operands, IsShortList)) {
    Tensors lists;
    for (const Value* operand : operands) lists.push_back(*operand->tensor);
    if (absl::StatusOr<Tensor> result = Apply(op, lists, node.attributes); result.ok())
      return Store(*std::move(result));
  }
  if (const Op* row = FindOp(node, kNewestOpset)) {
    if (absl::StatusOr<Values> results = row->infer({node, kNewestOpset, operands}); results.ok()) {
      out_.values[name] = std::move(results->front());
    }
  }
  added_.Update(At(absl::StrCat("written with ", op), Convert(std::move(node), kNewestOpset, out_)));
  return name;
}

absl::Status Passage::Become(const std::string& op, std::vector<std::string> inputs,
                             std::vector<Attribute> attributes) {
  is_replaced_ = true;
  Node node = {op, std::move(inputs), node_.outputs, std::move(attributes), node_.name, "", "", node_.extras};
  return At(absl::StrCat("written with ", op), Convert(std::move(node), kNewestOpset, out_));
}

bool IsSameIn(absl::string_view op, int64_t first, int64_t second) {
  const Schema* schema = StandardSchema(op);
  if (std::min(first, second) < kOldestOpset || std::max(first, second) > kNewestOpset) return false;
  if (schema == nullptr || schema->ArityIn(first) == nullptr || schema->ArityIn(first) != schema->ArityIn(second))
    return false;
  const auto is_between = [&](const Change& change) { return (first < change.opset) != (second < change.opset); };
  const auto differs = [&](const AttributeSchema& attribute) {
    return schema->FindAttribute(attribute.name, first) != schema->FindAttribute(attribute.name, second);
  };
  return std::ranges::none_of(ChangesOf(op), is_between) && std::ranges::none_of(schema->attributes, differs);
}

}  // namespace untwist::internal
