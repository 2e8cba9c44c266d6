#include "rules/language/build.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

// What a rule makes stands for at least this many operators of the input.
constexpr int kSpan = 2;

// Names the inputs and outputs of `node`, and infers them.
std::optional<Inference> InferAlone(const TensorEGraph& egraph, Node& node, const std::vector<Shaped>& inputs,
                                    int results) {
  Inference inference;
  node.inputs.assign(inputs.size(), "");
  node.outputs.resize(results);
  for (int i = 0; i < results; ++i) node.outputs[i] = absl::StrCat("y", i);
  Values values(inputs.size());
  std::vector<const Value*> given(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].id == egraph::kNoId) continue;
    values[i] = {egraph.data(inputs[i].id).type, inputs[i].shape};
    if (const std::optional<Tensor> flat =
            egraph.IsSmallConstant(inputs[i].id) ? egraph.ValueOf(inputs[i].id) : std::nullopt) {
      values[i].tensor = flat->Reshaped(*ToInts(inputs[i].shape));
    }
    given[i] = &values[i];
    inference.values[node.inputs[i] = absl::StrCat(i)] = values[i];
  }
  const Op* op = FindOp(node, egraph.opset());
  // Before opset 17, a LayerNormalization would be ONNX Runtime's own.
  if (op == nullptr || IsVendors(*op)) return std::nullopt;
  const absl::StatusOr<Values> outputs = op->infer({node, egraph.opset(), given});
  for (int i = 0; i < results; ++i) {
    if (!outputs.ok() || i >= std::ssize(*outputs) || Product(ShapeOf((*outputs)[i])).is_unknown()) return std::nullopt;
    Value& output = inference.values[node.outputs[i]] = (*outputs)[i];
    for (Dim& dim : *output.shape) dim = AsSize(dim);
  }
  return inference;
}

NodeUse::Bound Bind(const NodeUse& use) {
  std::optional<NodeUse::Bound> movable = use.Movable();
  return movable ? *std::move(movable) : use.Fixed();
}

std::vector<Id> OperandsOf(const NodeUse::Bound& bound, const Node& node, const std::vector<Shaped>& inputs) {
  std::vector<Id> operands;
  for (int port = 0; port < bound.operation.operands; ++port) {
    operands.push_back(inputs[std::ranges::find(node.inputs, bound.names[port]) - node.inputs.begin()].id);
  }
  return operands;
}

}  // namespace

Shaped AddShapedConstant(TensorEGraph& egraph, const Tensor& tensor) {
  return {egraph.AddConstant(tensor), ToShape(tensor.dims())};
}

std::optional<std::vector<Shaped>> AddNode(TensorEGraph& egraph, Node node, const std::vector<Shaped>& inputs,
                                           int results) {
  const std::optional<Inference> inference = InferAlone(egraph, node, inputs, results);
  if (!inference) return std::nullopt;
  const NodeUse use(node, *inference, egraph.opset());
  std::vector<Id> ids;
  if (const std::optional<Layout> layout = use.Rearrangement()) {
    ids = {egraph.AddView(inputs[0].id, *layout)};
  } else {
    NodeUse::Bound bound = Bind(use);
    const std::vector<Id> operands = OperandsOf(bound, node, inputs);
    ids = bound.operation.signature ? egraph.AddSite(std::move(bound.operation), operands, kSpan).results
                                    : egraph.AddOperation(std::move(bound.operation), operands).results;
  }
  std::vector<Shaped> shaped;
  for (size_t i = 0; i < ids.size(); ++i) shaped.push_back({ids[i], *inference->values.at(node.outputs[i]).shape});
  return shaped;
}

std::optional<Shaped> FindNode(const TensorEGraph& egraph, Node node, const std::vector<Shaped>& inputs) {
  const std::optional<Inference> inference = InferAlone(egraph, node, inputs, 1);
  if (!inference) return std::nullopt;
  const NodeUse use(node, *inference, egraph.opset());
  std::optional<Id> id;
  if (const std::optional<Layout> layout = use.Rearrangement()) {
    id = egraph.FindView(inputs[0].id, *layout);
  } else {
    const NodeUse::Bound bound = Bind(use);
    const std::optional<uint32_t> index = egraph.tables().operations.Find(bound.operation);
    if (index) id = egraph.Lookup({Term::Kind::kOperation, *index}, OperandsOf(bound, node, inputs));
  }
  return id ? std::optional(Shaped{*id, *inference->values.at(node.outputs[0]).shape}) : std::nullopt;
}

bool EquateWithNode(TensorEGraph& egraph, Id id, Node node, const std::vector<Shaped>& inputs) {
  const std::optional<std::vector<Shaped>> results = AddNode(egraph, std::move(node), inputs);
  if (!results || egraph.data(results->front().id).size != egraph.data(id).size) return false;
  egraph.Union(id, results->front().id);
  return true;
}

std::vector<Shaped> InputsOf(const Operation& operation, absl::Span<const Id> children) {
  std::vector<Shaped> inputs;
  for (const Spelling::Operand& operand : operation.spelling.operands) {
    const auto* port = std::get_if<Spelling::Port>(&operand);
    inputs.push_back(port != nullptr ? Shaped{children[port->index], operation.spelling.shapes[port->index]}
                                     : Shaped());
  }
  return inputs;
}

}  // namespace untwist::internal
