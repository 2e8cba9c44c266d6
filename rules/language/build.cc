#include "rules/language/build.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/ops/numeric.h"
#include "ir/ops/schema.h"
#include "ir/ops/table.h"

namespace untwist::internal {

namespace {

// Whether each size in a list can be read from an input of the graph, or from another operand.
bool CanComputeSizes(const std::vector<Shaped>& inputs) {
  std::set<int> missing;
  for (const Shaped& input : inputs) {
    for (const Dim& dim : input.sizes.value_or(Shape())) {
      if (dim.is_unknown()) return false;
      dim.ForEachSymbol([&](const Dim::Atom& symbol) {
        if (!symbol.from_input) missing.insert(symbol.id);
      });
    }
  }
  for (size_t i = 0; i < inputs.size() && !missing.empty(); ++i) {
    for (const Dim& dim : inputs[i].shape)
      dim.ForEachSymbol([&](const Dim::Atom& symbol) { missing.erase(symbol.id); });
  }
  return missing.empty();
}

}  // namespace

Shaped Shaped::OfSizes(std::vector<Dim> list) {
  if (const std::optional<Ints> values = ToInts(list)) return OfInts(*values);
  return {.shape = {std::ssize(list)}, .type = DataType::kInt64, .sizes = std::move(list)};
}

Shaped Shaped::OfSize(const Dim& size) {
  Shaped scalar = OfSizes({size});
  scalar.shape.clear();
  return scalar;
}

std::optional<Shaped> Shaped::OfNumber(double value, DataType type) {
  return IsReal(type) ? std::optional(Of(Tensor::From<double>(type, {}, {value}))) : std::nullopt;
}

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
    } else if (const auto* list = std::get_if<std::vector<Dim>>(&operand)) {
      input = Shaped::OfSizes(*list);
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
  if (op == nullptr || (IsVendors(*op) && !egraph.analysis().options().wanted.contains(op->name))) return std::nullopt;
  if (!CanComputeSizes(inputs)) return std::nullopt;

  Inference inference;
  inference.values.reserve(node.inputs.size() + node.outputs.size());
  std::vector<const Value*> given(node.inputs.size());
  for (int i = 0; i < std::ssize(given); ++i) {
    if (node.inputs[i].empty()) continue;
    given[i] = &(inference.values[node.inputs[i]] = {inputs[i].TypeIn(egraph), inputs[i].shape, small_value(i),
                                                     inputs[i].sizes});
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
  if (std::ranges::any_of(described.operands, [](const Shaped& port) { return !CanComputeSizes({port}); }))
    return std::nullopt;
  described.operation = std::move(bound->operation);
  return described;
}

std::vector<Shaped> AddDescribed(TensorEGraph& egraph, Described described, bool is_exact) {
  constexpr int kSpan = 2;  // What a rule makes stands for at least this many operators of the input.
  std::vector<Id> ids;
  for (const Shaped& operand : described.operands) {
    ids.push_back(operand.literal ? egraph.AddConstant(*operand.literal)
                  : operand.sizes ? egraph.AddSizes(*operand.sizes, {})
                                  : operand.id);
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

std::vector<Shaped> Builder::Results(Application application) {
  const int results = application.results;
  std::optional<Described> described = has_failed_ ? std::nullopt : Describe(egraph_, std::move(application));
  has_failed_ = !described;
  return described ? AddDescribed(egraph_, *std::move(described), egraph_.data(id_).is_exact)
                   : std::vector<Shaped>(results);
}

Shaped Builder::Number(double value, const Shaped& like) {
  const std::optional<Shaped> number = has_failed_ ? std::nullopt : Shaped::OfNumber(value, like.TypeIn(egraph_));
  has_failed_ = !number;
  return number.value_or(Shaped());
}

void Builder::Equate(Id other, const Shaped& result) {
  if (has_failed_ || result.TypeIn(egraph_) != egraph_.data(other).type) return;
  const Id id = result.literal ? egraph_.AddConstant(*result.literal) : result.id;
  if (egraph_.data(id).size == egraph_.data(other).size) egraph_.Union(other, id);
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
