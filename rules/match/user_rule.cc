#include "rules/match/user_rule.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/meaning.h"
#include "ir/ops/schema.h"

namespace untwist::internal {
namespace {

constexpr double kMostSizings = 4096;

using Sizes = std::map<int, double>;  // By symbol.

// Adds the nodes of `part` to `graph`. Returns its value, and puts its name in `name`.
std::optional<Shaped> AddToGraph(const TensorEGraph& egraph, const Expression& part, const Bindings& bindings,
                                 Graph& graph, std::string& name) {
  if (part.variable() != nullptr) {
    const Shaped& value = bindings.values.at(part.variable()->name);
    if (value.is_given()) name = part.variable()->name;
    return value;
  }
  if (part.call() == nullptr) return std::nullopt;
  std::vector<std::string> names(part.call()->operands.size());
  const auto add = [&](size_t i) { return AddToGraph(egraph, part.call()->operands[i], bindings, graph, names[i]); };
  std::optional<Application> application = Instantiate(egraph, *part.call(), bindings, add);
  const std::optional<Described> described = application ? Describe(egraph, *application) : std::nullopt;
  if (!described) return std::nullopt;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() || !application->inputs[i].is_given()) continue;
    graph.constants.push_back({names[i] = absl::StrCat("#c", graph.constants.size()), *application->inputs[i].literal});
  }
  Node& node = graph.nodes.emplace_back(application->node);
  node.inputs = std::move(names);
  for (int i = 0; i < application->results; ++i) node.outputs.push_back(absl::StrCat("#", graph.nodes.size(), ".", i));
  LowerInputs(node, egraph.opset(), [&](int i) { return application->inputs[i].ValueIn(egraph); });
  name = node.outputs[part.call()->result];
  return described->results[part.call()->result];
}

absl::StatusOr<Inference> InferAt(Model model, const Sizes& sizes, const TensorEGraph& egraph,
                                  const Bindings& bindings) {
  for (const auto& [name, value] : bindings.values) {
    if (value.literal) continue;
    if (const std::optional<Tensor> small = egraph.IsSmallConstant(value.id) ? value.ValueIn(egraph) : std::nullopt) {
      model.graph.constants.push_back({name, *small});
      continue;
    }
    Declaration& input =
        model.graph.inputs.emplace_back(Declaration{name, value.TypeIn(egraph), std::vector<DeclaredDim>()});
    for (const Dim& dim : value.shape) {
      const double size = dim.Evaluate([&](const Dim::Atom& symbol) { return sizes.at(symbol.id); });
      input.shape->push_back({static_cast<int64_t>(std::clamp(size, 0.0, 0x1p40))});
    }
  }
  return Infer(model);
}

// Which other types than float32 an operator takes depends on the opset and the runtime, so only the left side can
// vouch for one.
bool HasKnownType(const Node& node, const Inference& inference, const Graph& left, const Inference& of_left) {
  const auto type_of = [](const Node& any, const Inference& in) {
    return in.values.at(any.Is("Where") ? any.outputs[0] : any.inputs[0]).type;
  };
  const DataType type = type_of(node, inference);
  if (IsAmong(node.op, "And|Or|Xor|Not")) return type == DataType::kBool;
  return type == DataType::kFloat32 || std::ranges::any_of(left.nodes, [&](const Node& other) {
           return other.op == node.op && type_of(other, of_left) == type;
         });
}

// An operator that has signatures lacks one where its operands are not as it wants them, as with a Clip by tensors. A
// MatMul may also lack one for a vector, which it takes.
bool HasKnownForm(const Node& node, const Inference& inference, int64_t opset) {
  const NodeUse use(node, inference, opset);
  const auto is_empty = [&](const std::string& name) { return Product(ShapeOf(inference.values.at(name))) == 0; };
  return use.op() != nullptr && (use.op()->describe == nullptr || node.Is("MatMul") || use.Movable() ||
                                 std::ranges::any_of(node.inputs, is_empty) || is_empty(node.outputs[0]));
}

// Inference trusts a graph to be valid, which only the left side is known to be. So at a few sizes of each symbol,
// wherever `left` has a shape, `right` must have the same, through forms and types that its operators are known to
// take.
bool IsValidWherever(const Model& right, const Model& left, const TensorEGraph& egraph, const Bindings& bindings) {
  // A size of 1 broadcasts, a large one survives strides, and the fixed ones may be all else that a symbol can be.
  std::vector<double> values = {64, 1, 6};
  Sizes sizes;
  for (const auto& [name, variable] : bindings.values) {
    for (const Dim& dim : variable.shape) {
      dim.ForEachSymbol([&](const Dim::Atom& symbol) { sizes[symbol.id] = 0; });
      const auto fixed = static_cast<double>(dim.constant());
      if (dim.is_constant() && std::ranges::count(values, fixed) == 0) values.push_back(fixed);
    }
  }
  if (std::pow(values.size(), sizes.size()) > kMostSizings) return false;
  bool was_compared = false;
  for (size_t sizing = 0;; ++sizing) {
    size_t digits = sizing;
    for (auto& [symbol, size] : sizes) size = values[std::exchange(digits, digits / values.size()) % values.size()];
    if (digits > 0) return was_compared;
    const absl::StatusOr<Inference> wanted = InferAt(left, sizes, egraph, bindings);
    if (!wanted.ok()) continue;
    const absl::StatusOr<Inference> got = InferAt(right, sizes, egraph, bindings);
    const auto is_known = [&](const Node& node) {
      return HasKnownType(node, *got, left.graph, *wanted) && HasKnownForm(node, *got, egraph.opset());
    };
    was_compared =
        got.ok() && std::ranges::all_of(right.graph.nodes, is_known) &&
        got->values.at(right.graph.outputs[0].name).shape == wanted->values.at(left.graph.outputs[0].name).shape;
    if (!was_compared) return false;
  }
}

}  // namespace

std::optional<Shaped> AddOnTrust(TensorEGraph& egraph, const UserRule& rule, const Bindings& bindings) {
  Graph meaning;
  const std::optional<Shaped> result =
      AddToGraph(egraph, rule.left, bindings, meaning, meaning.outputs.emplace_back().name);
  const Expression::Call& call = *rule.right.call();
  const auto bound = [&](size_t i) { return bindings.values.at(call.operands[i].variable()->name); };
  std::optional<Application> application = Instantiate(egraph, call, bindings, bound);
  if (!result || !application) return std::nullopt;
  while (!application->inputs.back().is_given()) application->inputs.pop_back();

  Operation operation = {.spelling = {application->node}};
  std::vector<Id> ids;
  for (size_t i = 0; i < application->inputs.size(); ++i) {
    const Shaped& input = application->inputs[i];
    const Expression::Variable* variable = call.operands[i].variable();
    const bool is_first =
        variable != nullptr && std::ranges::count(meaning.inputs, variable->name, &Declaration::name) == 0;
    meaning.inputs.push_back({is_first ? variable->name : absl::StrCat("#unread", i)});
    Spelling::Operand& operand = operation.spelling.operands.emplace_back();
    if (!input.is_given()) continue;
    operand = Spelling::Port{operation.operands++};
    operation.types.push_back(input.TypeIn(egraph));
    operation.spelling.shapes.push_back(input.shape);
    ids.push_back(input.literal ? egraph.AddConstant(*input.literal) : input.id);
  }
  operation.types.push_back(result->type);
  operation.qualified_name = absl::StrCat(call.node.domain, ".", call.node.op);
  operation.spelling.shapes.push_back(result->shape);
  operation.spelling.node.outputs = {"y"};
  operation.spelling.node.meaning = MeaningIn(egraph.opset(), std::move(meaning));
  return Shaped{egraph.AddOperation(std::move(operation), ids).results[0], result->shape};
}

std::optional<Model> ModelOf(const TensorEGraph& egraph, const Expression& side, const Bindings& bindings) {
  Model model = {.opsets = {{"", egraph.opset()}}};
  for (const auto& [name, value] : bindings.values) {
    if (value.literal) model.graph.constants.push_back({name, *value.literal});
  }
  return AddToGraph(egraph, side, bindings, model.graph, model.graph.outputs.emplace_back().name) ? std::optional(model)
                                                                                                  : std::nullopt;
}

bool UserRule::TakesTypeOf(const Match& match) const {
  return std::ranges::count(types, match.values.at(left.Variables()[0]).TypeIn(match.egraph)) > 0;
}

Rule RuleOf(const UserRule& rule) {
  Equation equation(rule.name, rule.left, rule.IsOnTrust() ? std::nullopt : std::optional(rule.right));
  equation.guard = [rule](Match& match) { return rule.TakesTypeOf(match); };
  equation.add = [rule](TensorEGraph& egraph, const Bindings& bindings) -> std::optional<Id> {
    if (rule.IsOnTrust()) {
      const std::optional<Shaped> result = AddOnTrust(egraph, rule, bindings);
      return result ? std::optional(result->id) : std::nullopt;
    }
    const std::optional<Model> left = ModelOf(egraph, rule.left, bindings);
    const std::optional<Model> right = ModelOf(egraph, rule.right, bindings);
    const bool is_valid = left && right && IsValidWherever(*right, *left, egraph, bindings);
    return is_valid ? AddExpression(egraph, rule.right, bindings, /*is_exact=*/false) : std::nullopt;
  };
  return RuleOf(std::make_shared<const Equations>(Equations{std::move(equation)}));
}

}  // namespace untwist::internal
