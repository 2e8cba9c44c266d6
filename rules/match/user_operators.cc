#include "rules/match/user_operators.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/attributes.h"
#include "ir/meaning.h"
#include "ir/names.h"
#include "ir/ops/apply.h"
#include "ir/ops/schema.h"
#include "rules/match/procedure.h"

namespace untwist::internal {
namespace {

using UserDefinitions = std::vector<UserRule>;

// What the variables stand for, if `use` is a call as `head` has it.
std::optional<Bindings> Bind(const Expression::Call& head, const Application& use) {
  if (OperatorOf(use.node) != OperatorOf(head.node) || use.results != 1 || use.inputs.size() > head.operands.size())
    return std::nullopt;
  Bindings bindings;
  for (size_t i = 0; i < head.operands.size(); ++i) {
    const Expression::Variable& variable = *head.operands[i].variable();
    const Shaped& value = bindings.values[variable.name] = i < use.inputs.size() ? use.inputs[i] : Shaped();
    if (!value.is_given() && !variable.is_optional) return std::nullopt;
  }
  for (const Attribute& literal : head.node.attributes) {
    const Attribute* given = use.node.Find(literal.name);
    if (given == nullptr || !SameValue(given->value, literal.value)) return std::nullopt;
  }
  for (const auto& [name, variable] : head.variables) {
    const Attribute* given = use.node.Find(name);
    const Attribute::Value value = given != nullptr ? given->value : Attribute::Value();
    const auto [entry, is_new] = bindings.attributes.try_emplace(variable, value);
    if (!is_new && !SameValue(entry->second, value)) return std::nullopt;
  }
  std::ranges::copy_if(use.node.attributes, std::back_inserter(bindings.rest), [&](const Attribute& attribute) {
    return head.node.Find(attribute.name) == nullptr && !head.variables.contains(attribute.name);
  });
  return head.has_rest || bindings.rest.empty() ? std::optional(bindings) : std::nullopt;
}

struct Fit {
  const UserRule* definition;
  Bindings bindings;
};

// Of the definitions that fit, the first with the most literal attributes.
std::optional<Fit> FitOf(const UserDefinitions& definitions, const Application& use) {
  const auto literals = [](const UserRule& definition) { return definition.right.call()->node.attributes.size(); };
  std::optional<Fit> best;
  for (const UserRule& definition : definitions) {
    std::optional<Bindings> bindings = Bind(*definition.right.call(), use);
    if (bindings && (!best || literals(definition) > literals(*best->definition)))
      best = {&definition, *std::move(bindings)};
  }
  if (!best) return best;
  // An attribute that the definition fixes cannot also be passed on at another value.
  for (const Expression::Call* call : best->definition->left.Calls()) {
    const auto contradicts = [&](const Attribute& passed) {
      const Attribute* fixed = call->node.Find(passed.name);
      return fixed != nullptr ? !SameValue(fixed->value, passed.value) : call->variables.contains(passed.name);
    };
    if (call->has_rest && std::ranges::any_of(best->bindings.rest, contradicts)) return std::nullopt;
  }
  return best;
}

// Writes a definition as a graph, before the types and shapes of its operands are known.
class MeaningWriter {
 public:
  MeaningWriter(const Fit& fit, int64_t opset) : fit_(fit), no_egraph_({opset, 1}) {}

  GraphPtr Write(size_t inputs) && {
    const Expression::Call& head = *fit_.definition->right.call();
    for (size_t i = 0; i < inputs; ++i) graph_.inputs.push_back({head.operands[i].variable()->name});
    graph_.outputs = {{Add(fit_.definition->left)}};
    return MeaningIn(no_egraph_.opset(), std::move(graph_));
  }

 private:
  // The name of its value. Empty for a literal, and for an operand that is left out.
  std::string Add(const Expression& part) {
    if (const Expression::Variable* variable = part.variable())
      return fit_.bindings.values.at(variable->name).is_given() ? variable->name : "";
    if (part.call() == nullptr) return "";
    const auto any_double = [](size_t /*operand*/) { return Shaped{.type = DataType::kFloat64}; };
    auto [node, inputs, results] = *Instantiate(no_egraph_, *part.call(), fit_.bindings, any_double);
    std::string like;
    for (const Expression& operand : part.call()->operands) {
      node.inputs.push_back(Add(operand));
      if (!node.inputs.back().empty()) like = node.inputs.back();
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].literal) node.inputs[i] = AddLiteral(*inputs[i].literal, like);
    }
    LowerInputs(node, no_egraph_.opset(), [&, &inputs = inputs](int i) {
      const std::optional<Tensor>& literal = inputs[i].literal;
      return literal && IsFloat(literal->type()) ? Converted(*literal, DataType::kFloat32) : literal;
    });
    return AddResults(std::move(node), results)[part.call()->result];
  }

  // A number takes the type of `like`, by an operator that the opset may not have yet.
  std::string AddLiteral(const Tensor& literal, const std::string& like) {
    const std::string name = absl::StrCat("#c", graph_.constants.size());
    graph_.constants.push_back({name, literal});
    if (!IsFloat(literal.type())) return name;
    Graph cast = {.inputs = {{"a"}, {"b"}}, .nodes = {{"CastLike", {"a", "b"}, {"y"}}}, .outputs = {{"y"}}};
    return AddResults({.op = "CastLike", .inputs = {name, like}, .meaning = MeaningIn(kNewestOpset, std::move(cast))},
                      1)[0];
  }

  std::vector<std::string> AddResults(Node node, int results) {
    for (int i = 0; i < results; ++i) node.outputs.push_back(absl::StrCat("#", graph_.nodes.size(), ".", i));
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }

  const Fit& fit_;
  const TensorEGraph no_egraph_;
  Graph graph_;
};

// The perm of `part`, if it is a Transpose with a valid one.
const Ints* PermOf(const Expression& part) {
  const Expression::Call* call = part.call();
  const bool is_transpose =
      call != nullptr && call->node.Is("Transpose") && call->operands.size() == 1 && !call->has_rest;
  const Ints* perm = is_transpose ? call->node.Get<Ints>("perm") : nullptr;
  return perm != nullptr && std::ranges::is_permutation(*perm, Iota(std::ssize(*perm))) ? perm : nullptr;
}

// A definition without the Transposes of its result and of its variables. A graph need not have those for the operator
// to compute the rest: it can be given their inverses.
class Core {
 public:
  explicit Core(const Expression& whole) : expression_(whole) {
    if (PermOf(whole) != nullptr && whole.call()->operands[0].call() != nullptr) {
      of_result_ = *PermOf(whole);
      expression_ = whole.call()->operands[0];
    }
    NotePerms(expression_);
    Strip(expression_);
  }

  const Expression& expression() const { return expression_; }

  // Whether the variables have the ranks of their Transposes.
  bool HasRanksOf(const Bindings& bindings) const {
    return std::ranges::all_of(of_variables_, [&](const auto& entry) {
      return entry.second.empty() || bindings.values.at(entry.first).shape.size() == entry.second.size();
    });
  }

  // The class of the expression, as `definition` computes it.
  std::optional<Id> Add(TensorEGraph& egraph, const UserRule& definition, Bindings bindings) const {
    for (const auto& [name, perm] : of_variables_) {
      if (!Undo(egraph, perm, bindings.values.at(name))) return std::nullopt;
    }
    std::optional<Shaped> result = AddOnTrust(egraph, definition, bindings);
    return result && Undo(egraph, of_result_, *result) ? std::optional(result->id) : std::nullopt;
  }

 private:
  static const Expression::Variable* Transposed(const Expression& part) {
    return PermOf(part) != nullptr ? part.call()->operands[0].variable() : nullptr;
  }

  // A variable that is read in two ways keeps its Transposes.
  void NotePerm(const Expression& operand, const Expression& reader) {
    if (operand.variable() == nullptr) return;
    const Ints perm = &reader != &expression_ && Transposed(reader) != nullptr ? *PermOf(reader) : Ints();
    Ints& known = of_variables_.try_emplace(operand.variable()->name, perm).first->second;
    if (known != perm) known.clear();
  }

  void NotePerms(const Expression& part) {
    if (part.call() == nullptr) return;
    for (const Expression& operand : part.call()->operands) NotePerm(operand, part), NotePerms(operand);
  }

  void Strip(Expression& part) const {
    const Expression::Variable* variable = Transposed(part);
    if (variable != nullptr && !of_variables_.at(variable->name).empty()) {
      part = Expression{*variable};
    } else if (auto* call = std::get_if<Expression::Call>(&part.value)) {
      for (Expression& operand : call->operands) Strip(operand);
    }
  }

  static bool Undo(TensorEGraph& egraph, const Ints& perm, Shaped& value) {
    if (perm.empty()) return true;
    const Node transpose = {.op = "Transpose", .attributes = {{"perm", InversePerm(perm)}}};
    std::optional<Described> described = Describe(egraph, {transpose, {value}});
    if (!described) return false;
    value = AddDescribed(egraph, *std::move(described))[0];
    return true;
  }

  Expression expression_;
  Ints of_result_;
  std::map<std::string, Ints> of_variables_;  // Empty for one that has no Transpose to lose.
};

// Whether the node that `definition` makes of `match` would be read as that very definition, with all that was matched.
bool ReadsBack(const UserDefinitions& all, const UserRule& definition, const Match& match) {
  const Expression::Call& head = *definition.right.call();
  const auto bound = [&](size_t i) { return match.values.at(head.operands[i].variable()->name); };
  const std::optional<Fit> fit = FitOf(all, *Instantiate(match.egraph, head, match, bound));
  if (!fit || fit->definition != &definition) return false;
  const std::vector<const Expression::Call*> calls = definition.left.Calls();
  const auto taker = std::ranges::find_if(calls, &Expression::Call::has_rest);
  return std::ranges::all_of(match.rest, [&](const Attribute& passed) {
    return std::ranges::count(fit->bindings.rest, passed.name, &Attribute::name) > 0 ||
           (*taker)->node.Find(passed.name) != nullptr || (*taker)->variables.contains(passed.name);
  });
}

Equation Fusing(const std::shared_ptr<const UserDefinitions>& all, const UserRule& definition) {
  const Core core(definition.left);
  Equation equation(definition.name, core.expression(), std::nullopt);
  equation.guard = [all, &definition, core](Match& match) {
    return definition.TakesTypeOf(match) && core.HasRanksOf(match) && ReadsBack(*all, definition, match);
  };
  equation.add = [all, &definition, core](TensorEGraph& egraph, const Bindings& bindings) {
    return core.Add(egraph, definition, bindings);
  };
  return equation;
}

// Through its definition, the input's own use of an operator meets the other rules.
Rule Expanding(const std::shared_ptr<const UserDefinitions>& all) {
  const auto search = [all, offers = std::make_shared<Offers>()](const TensorEGraph& egraph,
                                                                 absl::Span<const Id> classes, Actions& actions) {
    for (const Id id : classes) {
      for (const ENode node : egraph.Nodes(id)) {
        const Operation* operation = egraph.OperationOf(node);
        if (operation == nullptr || operation->spelling.node.meaning == nullptr || !egraph.IsOfInput(id)) continue;
        std::optional<Fit> fit = FitOf(*all, ApplicationOf(egraph, *operation, node.children));
        if (!fit || !offers->Admit({id, node.op.index})) continue;
        actions.push_back([id, fit = *std::move(fit)](TensorEGraph& g) {
          const std::optional<Id> body = AddExpression(g, fit.definition->left, fit.bindings, g.data(id).is_exact);
          if (body && g.data(*body).size == g.data(id).size && g.data(*body).type == g.data(id).type)
            g.Union(id, *body);
        });
      }
    }
  };
  return {"expand-definitions", 0, search};
}

}  // namespace

void UserOperators::Annotate(Node& node, int64_t opset) const {
  const auto is_unread = [](const Attribute& attribute) {
    return std::holds_alternative<std::monostate>(attribute.value) || !attribute.extras.unknown.empty();
  };
  const bool is_plain = node.outputs.size() == 1 && node.overload.empty() && node.extras.unknown.empty() &&
                        SubgraphsOf(node).empty() && std::ranges::none_of(node.attributes, is_unread);
  if (node.IsStandard() || !is_plain || FindOp(node, opset) != nullptr) return;
  Application use = {node};
  for (const std::string& name : node.inputs)
    use.inputs.push_back({.type = name.empty() ? DataType::kUndefined : DataType::kFloat64});
  if (const std::optional<Fit> fit = FitOf(definitions, use))
    node.meaning = MeaningWriter(*fit, opset).Write(node.inputs.size());
  const auto conduct = conducts.find(OperatorOf(node));
  const bool has_operands = !node.inputs.empty() && std::ranges::none_of(node.inputs, &std::string::empty);
  if (conduct != conducts.end() && has_operands) node.conduct = conduct->second;
}

std::vector<Rule> UserOperators::Rules() const {
  if (definitions.empty()) return {};
  const auto all = std::make_shared<const UserDefinitions>(definitions);
  std::map<std::string, Equations> by_operator;
  for (const UserRule& definition : *all) by_operator[definition.name].push_back(Fusing(all, definition));
  std::vector<Rule> rules = {Expanding(all)};
  for (auto& [name, equations] : by_operator)
    rules.push_back(RuleOf(std::make_shared<const Equations>(std::move(equations))));
  return rules;
}

}  // namespace untwist::internal
