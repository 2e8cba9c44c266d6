#include "rules/language/build.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/ops/schema.h"
#include "ir/ops/table.h"

namespace untwist::internal {

std::optional<Tensor> Shaped::ValueIn(const TensorEGraph& egraph) const {
  const std::optional<Tensor> flat = id == egraph::kNoId ? literal : egraph.ValueOf(id);
  return flat ? std::optional(flat->Reshaped(*ToInts(shape))) : std::nullopt;
}

Application ApplicationOf(const TensorEGraph& egraph, const Operation& operation, absl::Span<const Id> children) {
  Application application = {operation.spelling.node, {}, operation.results()};
  for (const Spelling::Operand& operand : operation.spelling.operands) {
    Shaped& input = application.inputs.emplace_back();
    if (const auto* port = std::get_if<Spelling::Port>(&operand)) {
      input = {children[port->index], operation.spelling.shapes[port->index]};
    } else if (const auto* tensor = std::get_if<Tensor>(&operand)) {
      input = Shaped::Of(*tensor);
    } else if (const auto* list = std::get_if<std::vector<Dim>>(&operand); list != nullptr && ToInts(*list)) {
      input = Shaped::Of(Tensor::FromInts(*ToInts(*list)));
    }
  }
  for (const auto& [position, tensor] : RaiseAttributes(application.node, operation.types[0], egraph.opset())) {
    application.inputs.resize(std::max<size_t>(application.inputs.size(), position + 1));
    application.inputs[position] = Shaped::Of(tensor);
  }
  return application;
}

std::optional<Described> Describe(const TensorEGraph& egraph, Application application) {
  Node& node = application.node;
  std::vector<Shaped>& inputs = application.inputs;
  while (!inputs.empty() && !inputs.back().is_given()) inputs.pop_back();
  const auto small_value = [&](int i) {
    const bool is_small = inputs[i].id == egraph::kNoId || egraph.IsSmallConstant(inputs[i].id);
    return is_small ? inputs[i].ValueIn(egraph) : std::nullopt;
  };
  node.inputs.clear();
  for (size_t i = 0; i < inputs.size(); ++i) node.inputs.push_back(inputs[i].is_given() ? absl::StrCat(i) : "");
  node.outputs.resize(application.results);
  for (int i = 0; i < application.results; ++i) node.outputs[i] = absl::StrCat("y", i);
  const Op* op = LowerInputs(node, egraph.opset(), small_value) ? FindOp(node, egraph.opset()) : nullptr;
  // Before opset 17, a LayerNormalization would be ONNX Runtime's own.
  if (op == nullptr || IsVendors(*op)) return std::nullopt;

  Inference inference;
  inference.values.reserve(node.inputs.size() + node.outputs.size());
  std::vector<const Value*> given(node.inputs.size());
  for (int i = 0; i < std::ssize(given); ++i) {
    if (node.inputs[i].empty()) continue;
    given[i] = &(inference.values[node.inputs[i]] = {inputs[i].TypeIn(egraph), inputs[i].shape, small_value(i)});
  }
  const absl::StatusOr<Values> outputs = op->infer({node, egraph.opset(), given});
  Described described;
  for (int i = 0; i < application.results; ++i) {
    if (!outputs.ok() || i >= std::ssize(*outputs) || Product(ShapeOf((*outputs)[i])).is_unknown()) return std::nullopt;
    Value& output = inference.values[node.outputs[i]] = (*outputs)[i];
    for (Dim& dim : *output.shape) dim = AsSize(dim);
    described.results.push_back({egraph::kNoId, *output.shape, output.type});
  }

  const NodeUse use(node, inference, egraph.opset());
  if (use.op() == nullptr) return std::nullopt;
  if ((described.layout = use.Rearrangement())) {
    described.operands = {inputs[0]};
    return described;
  }
  std::optional<NodeUse::Bound> bound = use.Movable();
  if (!bound) bound = use.Fixed();
  for (int port = 0; port < bound->operation.operands; ++port) {
    described.operands.push_back(inputs[std::ranges::find(node.inputs, bound->names[port]) - node.inputs.begin()]);
  }
  described.operation = std::move(bound->operation);
  return described;
}

std::vector<Shaped> AddDescribed(TensorEGraph& egraph, Described described, bool is_exact) {
  constexpr int kSpan = 2;  // What a rule makes stands for at least this many operators of the input.
  std::vector<Id> ids;
  for (const Shaped& operand : described.operands) {
    ids.push_back(operand.literal ? egraph.AddConstant(*operand.literal) : operand.id);
  }
  Operation& operation = described.operation;
  operation.is_exact = is_exact;
  ids = described.layout      ? std::vector{egraph.AddView(ids[0], *described.layout)}
        : operation.signature ? egraph.AddSite(std::move(operation), ids, kSpan).results
                              : egraph.AddOperation(std::move(operation), ids).results;
  for (size_t i = 0; i < ids.size(); ++i) described.results[i].id = ids[i];
  return std::move(described.results);
}

std::optional<Id> AddNode(TensorEGraph& egraph, Application application, bool is_exact) {
  std::optional<Described> described = Describe(egraph, std::move(application));
  return described ? std::optional(AddDescribed(egraph, *std::move(described), is_exact)[0].id) : std::nullopt;
}

Rule::Action Equate(Id id, Id other) {
  return [=](TensorEGraph& egraph) { egraph.Union(id, other); };
}

Rule::Action Equate(Id id, Application application) {
  return [id, application = std::move(application)](TensorEGraph& egraph) {
    const std::optional<Id> result = AddNode(egraph, application, egraph.data(id).is_exact);
    if (result && egraph.data(*result).size == egraph.data(id).size) egraph.Union(id, *result);
  };
}

}  // namespace untwist::internal
