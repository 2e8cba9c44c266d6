#include "ir/flow/sequences.h"

#include <algorithm>
#include <utility>

#include "ir/control.h"

namespace untwist::internal {
namespace {

// Each edit copies the list of elements, so longer sequences are not followed.
constexpr int64_t kMaxLength = 256;

}  // namespace

Sequences::Sequences(const Graph& graph, const Inference& inference, Splicer& out) : inference_(inference), out_(out) {
  for (const Declaration& output : graph.outputs) needed_whole_.insert(output.name);
  for (const Node& node : graph.nodes) {
    if (Is(node, "SequenceLength") || Is(node, "ConcatFromSequence")) continue;
    if (Is(node, "SequenceAt") && node.inputs.size() == 2 && IntegersOf(node.inputs[1])) continue;
    needed_whole_.insert(node.inputs.begin(), node.inputs.end());
    for (std::string& name : CapturesOf(node)) needed_whole_.insert(std::move(name));
  }
}

bool Sequences::Is(const Node& node, absl::string_view op) const {
  return IsPlain(node, op, out_.opset()) && out_.opset() >= 11 && node.outputs.size() == 1 &&
         !node.outputs[0].empty() && std::ranges::none_of(node.inputs, &std::string::empty);
}

const Names* Sequences::ElementsOf(const std::string& name) const {
  const auto found = elements_.find(name);
  return found != elements_.end() ? &found->second : nullptr;
}

std::optional<Ints> Sequences::IntegersOf(const std::string& name) const {
  const std::optional<Tensor>& tensor = inference_.values.at(name).tensor;
  if (!tensor || !IsInteger(tensor->type()) || tensor->size() > kMaxLength) return std::nullopt;
  return tensor->To<int64_t>();
}

// The position from 0 to `last` that an input names, which is `last` if the input is left out.
std::optional<int64_t> Sequences::PositionOf(const Node& node, size_t input, int64_t length, int64_t last) const {
  const std::optional<Ints> given = input < node.inputs.size() ? IntegersOf(node.inputs[input]) : Ints{last};
  if (!given || given->size() != 1 || given->front() < -length || given->front() > last) return std::nullopt;
  return given->front() < 0 ? given->front() + length : given->front();
}

std::optional<Names> Sequences::Edited(const Node& node) const {
  const Names* source = node.inputs.empty() ? nullptr : ElementsOf(node.inputs[0]);
  if (source == nullptr) return std::nullopt;
  Names elements = *source;
  const int64_t length = std::ssize(elements);
  if (Is(node, "Identity")) return elements;
  std::optional<int64_t> position;
  if (Is(node, "SequenceInsert") && node.inputs.size() >= 2) {
    position = PositionOf(node, 2, length, length);
    if (position) elements.insert(elements.begin() + *position, node.inputs[1]);
  } else if (Is(node, "SequenceErase")) {
    position = PositionOf(node, 1, length, length - 1);
    if (position) elements.erase(elements.begin() + *position);
  }
  return position ? std::optional(std::move(elements)) : std::nullopt;
}

std::optional<Ints> Sequences::LengthsOfParts(const Node& node) const {
  const bool is_given = node.inputs.size() > 1;
  std::optional<Ints> split = is_given ? IntegersOf(node.inputs[1]) : Ints{1};
  if (!split || split->empty() || std::ranges::min(*split) <= 0) return std::nullopt;
  if (is_given && inference_.values.at(node.inputs[1]).tensor->rank() > 0) return split;

  const std::optional<Shape>& shape = inference_.values.at(node.inputs[0]).shape;
  const int64_t axis = node.GetOr<int64_t>("axis", 0);
  if (!shape || axis < -std::ssize(*shape) || axis >= std::ssize(*shape)) return std::nullopt;
  const Dim& size = (*shape)[axis < 0 ? axis + std::ssize(*shape) : axis];
  const int64_t step = split->front();
  if (!size.is_constant() || size == 0 || size.constant() / step > kMaxLength) return std::nullopt;
  Ints lengths(size.constant() / step, step);
  if (size.constant() % step != 0) lengths.push_back(size.constant() % step);
  return lengths;
}

std::optional<Names> Sequences::AddSplit(const Node& node) {
  const bool squeezes = node.GetOr<int64_t>("keepdims", 1) == 0;
  // Runtimes differ on whether `keepdims` counts beside `split`.
  if (node.inputs.empty() || (squeezes && node.inputs.size() > 1)) return std::nullopt;
  std::optional<Ints> lengths = LengthsOfParts(node);
  if (!lengths || needed_whole_.contains(node.outputs[0])) return std::nullopt;
  const int64_t axis = node.GetOr<int64_t>("axis", 0);
  Names parts(lengths->size());
  for (std::string& part : parts) part = out_.NewName(node.outputs[0]);
  out_.AddWithList({"Split", {node.inputs[0]}, parts, {{"axis", axis}}}, "split", *lengths);
  if (!squeezes) return parts;
  for (std::string& part : parts) {
    const std::string whole = std::exchange(part, out_.NewName(node.outputs[0]));
    out_.AddWithList({"Squeeze", {whole}, {part}}, "axes", {axis});
  }
  return parts;
}

void Sequences::Follow(const Node& node) {
  std::optional<Names> elements = Is(node, "SequenceEmpty") || Is(node, "SequenceConstruct") ? node.inputs
                                  : Is(node, "SplitToSequence")                              ? AddSplit(node)
                                                                                             : Edited(node);
  if (elements && std::ssize(*elements) <= kMaxLength) elements_[node.outputs[0]] = *std::move(elements);
}

bool Sequences::Resolve(const Node& node) {
  const Names* elements = node.inputs.empty() ? nullptr : ElementsOf(node.inputs[0]);
  if (elements == nullptr) return false;
  const int64_t length = std::ssize(*elements);
  if (Is(node, "SequenceLength")) {
    out_.Add({"Constant", {}, node.outputs, {{"value", Constant{"", Tensor::FromInts({length}).Reshaped({})}}}});
    return true;
  }
  if (Is(node, "SequenceAt") && node.inputs.size() == 2) {
    const std::optional<int64_t> position = PositionOf(node, 1, length, length - 1);
    if (position) out_.Add({"Identity", {(*elements)[*position]}, node.outputs});
    return position.has_value();
  }
  const int64_t* axis = node.Get<int64_t>("axis");
  if (!Is(node, "ConcatFromSequence") || axis == nullptr || length == 0) return false;
  if (node.GetOr<int64_t>("new_axis", 0) != 0) {
    out_.AddStack(*elements, *axis, node.outputs[0]);
  } else {
    out_.Add({"Concat", *elements, node.outputs, {{"axis", *axis}}});
  }
  return true;
}

}  // namespace untwist::internal
