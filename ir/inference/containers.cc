#include "ir/inference/containers.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/control.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int kSequencesSince = 11;

Value SequenceLike(const Values& elements) {
  Values common;
  for (const Value& element : elements) common = {Either(common.empty() ? element : common[0], element)};
  return {.elements = std::make_shared<const Values>(std::move(common))};
}

Value AnyElementOf(const Value& sequence) {
  return sequence.elements != nullptr && !sequence.elements->empty() ? sequence.elements->front() : Value();
}

Value PartOfSplit(const Call& call) {
  Value part = WithoutContents(*call.inputs[0]);
  const Value* lengths = call.input(1);
  const bool squeezes = call.node.GetOr<int64_t>("keepdims", 1) == 0;
  // Runtimes differ on whether `keepdims` counts beside the lengths.
  if (!part.shape || (squeezes && lengths != nullptr)) return {part.type};
  const absl::StatusOr<int> axis = NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), part.shape->size());
  if (!axis.ok()) return {part.type};
  const Shape given = lengths != nullptr ? ContentsOf(*lengths).value_or(Shape()) : Shape{1};
  Dim& size = (*part.shape)[*axis];
  const bool is_even = !given.empty() && given[0].is_constant() && ExactDiv(size, given[0]) &&
                       std::ranges::count(given, given[0]) == std::ssize(given);
  size = is_even ? given[0] : Dim::Unknown();
  if (squeezes) part.shape->erase(part.shape->begin() + *axis);
  return part;
}

Value JoinOfElements(const Call& call) {
  Value whole = AnyElementOf(*call.inputs[0]);
  const int64_t* given = call.node.Get<int64_t>("axis");
  if (!whole.shape || given == nullptr) return {whole.type};
  const bool is_new = call.node.GetOr<int64_t>("new_axis", 0) != 0;
  const absl::StatusOr<int> axis = NormalizeAxis(*given, whole.shape->size() + (is_new ? 1 : 0));
  if (!axis.ok()) return {whole.type};
  if (is_new) whole.shape->emplace(whole.shape->begin() + *axis);
  (*whole.shape)[*axis] = Dim::Unknown();
  return whole;
}

}  // namespace

Value Either(const Value& a, const Value& b) {
  if (a.elements != nullptr && b.elements != nullptr) {
    Values elements = *a.elements;
    elements.insert(elements.end(), b.elements->begin(), b.elements->end());
    return SequenceLike(elements);
  }
  if (a.type != b.type) return {};
  Value value{a.type};
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return value;
  value.shape = a.shape;
  for (size_t i = 0; i < a.shape->size(); ++i) {
    if (!Same((*a.shape)[i], (*b.shape)[i])) (*value.shape)[i] = Dim::Unknown();
  }
  return value;
}

std::optional<Value> InferSequenceOperator(const Call& call) {
  const auto is = [&](absl::string_view op) { return IsPlain(call.node, op, call.opset); };
  if (call.opset < kSequencesSince || call.node.outputs.size() != 1) return std::nullopt;
  if (is("SequenceEmpty")) return SequenceLike({});
  const Value* first = call.input(0);
  if (first == nullptr) return std::nullopt;
  if (is("SequenceErase") || (first->elements != nullptr && is("Identity"))) return *first;
  if (is("SequenceLength")) return Value{DataType::kInt64, Shape()};
  if (is("SequenceAt")) return AnyElementOf(*first);
  if (is("ConcatFromSequence")) return JoinOfElements(call);
  if (is("SplitToSequence")) return SequenceLike({PartOfSplit(call)});
  if (is("SequenceInsert") && call.input(1) != nullptr) return Either(*first, SequenceLike({*call.inputs[1]}));
  if (!is("SequenceConstruct")) return std::nullopt;
  Values elements;
  for (const Value* input : call.inputs) elements.push_back(input != nullptr ? *input : Value());
  return SequenceLike(elements);
}

}  // namespace untwist::internal
