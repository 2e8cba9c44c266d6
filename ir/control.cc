#include "ir/control.h"

#include <algorithm>
#include <utility>

#include "ir/attributes.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

std::optional<BodyArguments> ScanArguments(const Node& node, Values values) {
  const int64_t scanned = node.GetOr<int64_t>("num_scan_inputs", 0);
  if (scanned < 1 || scanned > std::ssize(values)) return std::nullopt;
  const Ints axes = node.GetOr("scan_input_axes", Ints(scanned));
  if (std::ssize(axes) != scanned) return std::nullopt;
  const size_t carried = values.size() - scanned;
  Dim steps = Dim::Unknown();
  for (size_t i = 0; i < axes.size(); ++i) {
    std::optional<Shape>& shape = values[carried + i].shape;
    if (!shape) continue;
    if (axes[i] < -std::ssize(*shape) || axes[i] >= std::ssize(*shape)) return std::nullopt;
    const auto axis = (axes[i] < 0 ? shape->end() : shape->begin()) + axes[i];
    if (steps.is_unknown() || axis->is_constant()) steps = *axis;
    shape->erase(axis);
  }
  return BodyArguments{std::move(values), 0, 0, carried, steps};
}

std::optional<BodyArguments> FirstArguments(const Call& call, const Graph& body) {
  if (IsPlain(call.node, "If", call.opset)) return BodyArguments();
  Values values;
  values.reserve(call.inputs.size());
  for (const Value* input : call.inputs) {
    values.push_back(input != nullptr ? Value{.type = input->type, .shape = input->shape, .elements = input->elements}
                                      : Value());
  }
  if (IsPlain(call.node, "Scan", call.opset) && call.opset >= 9) return ScanArguments(call.node, std::move(values));
  if (!IsPlain(call.node, "Loop", call.opset) || values.size() < 2 || body.inputs.empty()) return std::nullopt;
  // Runtimes give the iteration the rank that the body declares.
  const bool is_scalar = body.inputs[0].shape && body.inputs[0].shape->empty();
  values[0] = {DataType::kInt64, is_scalar ? std::optional(Shape()) : std::nullopt};
  values[1] = {DataType::kBool};
  const size_t carried = values.size() - 2;
  return BodyArguments{std::move(values), 2, 1, carried};
}

}  // namespace

bool IsPlain(const Node& node, absl::string_view op, int64_t opset) {
  return node.Is(op) && opset >= kOldestOpset && opset <= kNewestOpset && IsFullyRead(node);
}

std::optional<BodyArguments> ArgumentsOf(const Call& call, const Graph& body) {
  std::optional<BodyArguments> arguments = FirstArguments(call, body);
  if (!arguments || arguments->values.size() != body.inputs.size() ||
      body.outputs.size() < arguments->first_output + arguments->carried) {
    return std::nullopt;
  }
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    if (std::ranges::count(body.constants, body.inputs[i].name, &Constant::name) > 0) return std::nullopt;
    if (arguments->values[i].type == DataType::kUndefined) arguments->values[i].type = body.inputs[i].type;
  }
  return arguments;
}

std::optional<int64_t> OnlyElement(const std::optional<Tensor>& tensor, DataType type) {
  if (!tensor || tensor->type() != type || tensor->size() != 1) return std::nullopt;
  return tensor->To<int64_t>()[0];
}

bool NeverBreaks(const Graph& body, TensorLookup tensor_of) {
  std::string name = body.outputs[0].name;
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (std::ranges::count(node->outputs, name) == 0) continue;
    const Constant* value = node->Is("Constant") ? node->Get<Constant>("value") : nullptr;
    if (value != nullptr) return OnlyElement(value->tensor, DataType::kBool) == 1;
    if (!node->Is("Identity") || node->inputs.size() != 1) return false;
    name = node->inputs[0];
  }
  if (name == body.inputs[1].name) return true;
  return std::ranges::count(DefinedNames(body), name) == 0 && OnlyElement(tensor_of(name), DataType::kBool) == 1;
}

}  // namespace untwist::internal
