#include "rules/match/expression.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace untwist::internal {
namespace {

class Builder {
 public:
  struct Named {
    Shaped value;
    std::string name;
  };

  Builder(TensorEGraph& egraph, const Bindings& bindings, bool adds)
      : egraph_(egraph), bindings_(bindings), adds_(adds) {}

  std::optional<Built> Finish(const Expression& expression) && {
    std::optional<Named> result = Build(expression, DataType::kUndefined);
    if (!result) return std::nullopt;
    graph_.outputs.push_back({result->name});
    return Built{std::move(result->value), std::move(graph_)};
  }

  // Puts their names in `names`.
  std::optional<std::vector<Shaped>> Operands(const Expression::Call& call, std::vector<std::string>& names) {
    std::vector<Shaped> values(call.operands.size());
    names.resize(values.size());
    DataType type = DataType::kUndefined;
    for (const bool wants_literals : {false, true}) {
      for (size_t i = 0; i < values.size(); ++i) {
        const auto& operand = call.operands[i].value;
        if (wants_literals != (std::holds_alternative<double>(operand) || std::holds_alternative<Ints>(operand)))
          continue;
        std::optional<Named> built = Build(call.operands[i], type);
        if (!built) return std::nullopt;
        if (!wants_literals) type = egraph_.data(built->value.id).type;
        values[i] = std::move(built->value);
        names[i] = std::move(built->name);
      }
    }
    return values;
  }

 private:
  std::string NewName() const { return absl::StrCat("t", graph_.nodes.size() + graph_.constants.size()); }

  Named Literal(const Tensor& tensor) {
    graph_.constants.push_back({NewName(), tensor});
    return {AddShapedConstant(egraph_, tensor), graph_.constants.back().name};
  }

  // A type that cannot hold the number, as an integer cannot hold 0.5, does not match.
  std::optional<Named> Number(double number, DataType type) {
    if (!IsFloat(type) && !IsInteger(type)) return std::nullopt;
    const Tensor tensor = Tensor::From<double>(type, {}, {number});
    if (!IsFloat(type) && tensor.To<double>()[0] != number) return std::nullopt;
    return Literal(tensor);
  }

  std::optional<Shaped> Place(const Node& node, const std::vector<Shaped>& operands) {
    if (adds_) {
      const std::optional<std::vector<Shaped>> results = AddNode(egraph_, node, operands);
      return results ? std::optional(results->front()) : std::nullopt;
    }
    std::optional<Shaped> found = FindNode(egraph_, node, operands);
    if (found || !(node.Is("Add") || node.Is("Mul"))) return found;
    return FindNode(egraph_, node, {operands.rbegin(), operands.rend()});
  }

  std::optional<Named> Build(const Expression& expression, DataType type) {
    if (const auto* variable = std::get_if<Expression::Variable>(&expression.value)) {
      return Named{bindings_.variables[variable->number], NameOf(*variable)};
    }
    if (const auto* number = std::get_if<double>(&expression.value)) return Number(*number, type);
    if (const auto* list = std::get_if<Ints>(&expression.value)) return Literal(Tensor::FromInts(*list));
    Node node = NodeOf(*expression.call(), bindings_);
    const std::optional<std::vector<Shaped>> operands = Operands(*expression.call(), node.inputs);
    std::optional<Shaped> result = operands ? Place(node, *operands) : std::nullopt;
    if (!result) return std::nullopt;
    node.outputs = {NewName()};
    graph_.nodes.push_back(std::move(node));
    return Named{*std::move(result), graph_.nodes.back().outputs[0]};
  }

  TensorEGraph& egraph_;
  const Bindings& bindings_;
  bool adds_;
  Graph graph_;
};

}  // namespace

Node NodeOf(const Expression::Call& call, const Bindings& bindings) {
  Node node = call.node;
  for (const Attribute& attribute : bindings.rest) {
    if (call.has_rest && node.Find(attribute.name) == nullptr) node.attributes.push_back(attribute);
  }
  return node;
}

std::string NameOf(Expression::Variable variable) { return absl::StrCat("v", variable.number); }

std::optional<Built> FindExpression(TensorEGraph& egraph, const Expression& expression, const Bindings& bindings) {
  return Builder(egraph, bindings, /*adds=*/false).Finish(expression);
}

std::optional<Built> AddExpression(TensorEGraph& egraph, const Expression& expression, const Bindings& bindings) {
  return Builder(egraph, bindings, /*adds=*/true).Finish(expression);
}

std::optional<std::vector<Shaped>> AddOperands(TensorEGraph& egraph, const Expression::Call& call,
                                               const Bindings& bindings) {
  std::vector<std::string> names;
  return Builder(egraph, bindings, /*adds=*/true).Operands(call, names);
}

}  // namespace untwist::internal
