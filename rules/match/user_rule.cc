// E-nodes are normalized, so their attributes and shapes are not those that a user writes. A match is therefore first
// guessed by the names of the operators alone, and then proved by looking the left side up as it is written.
#include "rules/match/user_rule.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "rules/match/validity.h"

namespace untwist::internal {
namespace {

// For one class. A rule that would need more may miss a match.
constexpr int kMostMatchSteps = 10'000;
constexpr int kMostShapings = 256;

struct Guess {
  std::vector<Id> ids;                     // By variable.
  std::vector<std::vector<Shape>> shapes;  // By variable: those in which it is read.
  std::vector<Attribute> rest;
};

// Whether the operator is no e-node, but leads to a member of its operand's family.
bool Rearranges(const Node& node, int64_t opset) { return FindOp(node, opset)->rearrange != nullptr; }

class Guesser {
 public:
  Guesser(TensorEGraph& egraph, size_t variables)
      : egraph_(egraph),
        guess_{std::vector<Id>(variables, egraph::kNoId), std::vector<std::vector<Shape>>(variables)} {}

  std::vector<Guess> Guesses(const Expression& left, Id id) && {
    std::vector<Guess> guesses;
    Match(left, {id, {}}, [&] { guesses.push_back(guess_); });
    return guesses;
  }

 private:
  using Continue = std::function<void()>;

  void Match(const Expression& expression, const Shaped& value, const Continue& next) {
    if (++steps_ > kMostMatchSteps) return;
    if (const auto* variable = std::get_if<Expression::Variable>(&expression.value)) {
      MatchVariable(variable->number, value, next);
    } else if (expression.call() == nullptr) {
      next();
    } else if (value.id != egraph::kNoId && Rearranges(expression.call()->node, egraph_.opset())) {
      MatchRearrangement(*expression.call(), value, next);
    } else if (value.id != egraph::kNoId) {
      MatchOperation(*expression.call(), value.id, next);
    }
  }

  void MatchVariable(int number, const Shaped& value, const Continue& next) {
    const Id bound = guess_.ids[number];
    if (value.id == egraph::kNoId || (bound != egraph::kNoId && bound != value.id)) return;
    guess_.ids[number] = value.id;
    guess_.shapes[number].push_back(value.shape);
    next();
    guess_.shapes[number].pop_back();
    guess_.ids[number] = bound;
  }

  void MatchRearrangement(const Expression::Call& call, const Shaped& value, const Continue& next) {
    Shape shape = value.shape;
    const Ints* perm = call.node.Get<Ints>("perm");
    if (perm != nullptr && std::ranges::is_permutation(*perm, Iota(std::ssize(shape)))) {
      shape = Permute(shape, InversePerm(*perm));
    }
    for (const Id member : egraph_.Family(value.id)) MatchOperands(call.operands, {{member, shape}}, 0, next);
  }

  void MatchOperation(const Expression::Call& call, Id id, const Continue& next) {
    std::vector<std::pair<const Operation*, std::vector<Id>>> uses;
    for (const ENode node : egraph_.Nodes(id)) {
      const Operation* operation = egraph_.OperationOf(node);
      if (operation == nullptr || !operation->spelling.node.Is(call.node.op)) continue;
      uses.emplace_back(operation, std::vector<Id>(node.children.begin(), node.children.end()));
    }
    for (const auto& [operation, children] : uses) {
      std::vector<Shaped> inputs = InputsOf(*operation, children);
      for (size_t i = 0; i < inputs.size(); ++i) {
        const auto* tensor = std::get_if<Tensor>(&operation->spelling.operands[i]);
        if (tensor != nullptr) inputs[i] = AddShapedConstant(egraph_, *tensor);
      }
      if (call.has_rest) guess_.rest = operation->spelling.node.attributes;
      MatchOperands(call.operands, inputs, 0, next);
      if (call.node.Is("Add") || call.node.Is("Mul")) MatchOperands(call.operands, {inputs[1], inputs[0]}, 0, next);
    }
  }

  void MatchOperands(const std::vector<Expression>& operands, const std::vector<Shaped>& inputs, size_t index,
                     const Continue& next) {
    if (index == operands.size()) return next();
    Match(operands[index], index < inputs.size() ? inputs[index] : Shaped(),
          [&] { MatchOperands(operands, inputs, index + 1, next); });
  }

  TensorEGraph& egraph_;
  Guess guess_;
  int steps_ = 0;
};

// The shapes to try for a variable, those of the input first.
std::vector<Shape> ShapesFor(const TensorEGraph& egraph, Id id, const std::vector<Shape>& read_in) {
  std::vector<Shape> shapes;
  const auto add = [&](const Shape& shape) {
    const Dim size = Product(shape);
    if (!size.is_unknown() && size == egraph.data(id).size && std::ranges::count(shapes, shape) == 0) {
      shapes.push_back(shape);
    }
  };
  for (const uint32_t index : egraph.data(id).shapes) add(egraph.tables().sizes[index]);
  std::ranges::for_each(read_in, add);
  return shapes;
}

// The operator is known to compute `left`, so it has that for its meaning.
std::optional<Shaped> AddOnTrust(TensorEGraph& egraph, const Expression::Call& call, const Bindings& bindings,
                                 const Built& left) {
  const std::optional<std::vector<Shaped>> operands = AddOperands(egraph, call, bindings);
  if (!operands) return std::nullopt;
  Graph meaning = left.graph;
  Operation operation = {.operands = static_cast<int>(operands->size()), .spelling = {NodeOf(call, bindings)}};
  std::vector<Id> ids;
  for (int port = 0; port < operation.operands; ++port) {
    const auto* variable = std::get_if<Expression::Variable>(&call.operands[port].value);
    const bool is_first =
        variable != nullptr && std::ranges::count(meaning.inputs, NameOf(*variable), &Declaration::name) == 0;
    meaning.inputs.push_back({is_first ? NameOf(*variable) : absl::StrCat("unread", port)});
    ids.push_back((*operands)[port].id);
    operation.types.push_back(egraph.data(ids.back()).type);
    operation.spelling.operands.emplace_back(Spelling::Port{port});
    operation.spelling.shapes.push_back((*operands)[port].shape);
  }
  operation.types.push_back(egraph.data(left.result.id).type);
  operation.spelling.shapes.push_back(left.result.shape);
  operation.spelling.node.outputs = {"y"};
  operation.spelling.node.meaning = std::make_shared<const Graph>(std::move(meaning));
  return Shaped{egraph.AddOperation(std::move(operation), ids).results[0], left.result.shape};
}

// Returns whether the rule holds under `bindings`, and has been applied.
bool Equate(TensorEGraph& egraph, const UserRule& rule, const Bindings& bindings, Id id) {
  const std::optional<Built> left = FindExpression(egraph, rule.left, bindings);
  if (!left || left->result.id != egraph.Find(id)) return false;
  std::optional<Shaped> right;
  if (rule.IsOnTrust()) {
    right = AddOnTrust(egraph, *rule.right.call(), bindings, *left);
  } else if (std::optional<Built> built = AddExpression(egraph, rule.right, bindings)) {
    if (IsValidWherever(built->graph, left->graph, egraph, bindings)) right = std::move(built->result);
  }
  if (!right || right->shape != left->result.shape || egraph.data(right->id).type != egraph.data(id).type) return false;
  egraph.Union(id, right->id);
  egraph.Rebuild();
  return true;
}

void TryShapes(TensorEGraph& egraph, const UserRule& rule, const Guess& guess, Id id) {
  if (std::ranges::count(rule.types, egraph.data(guess.ids[0]).type) == 0) return;
  std::vector<std::vector<Shape>> shapes;
  for (size_t i = 0; i < guess.ids.size(); ++i) {
    if (shapes.emplace_back(ShapesFor(egraph, guess.ids[i], guess.shapes[i])).empty()) return;
  }
  for (int shaping = 0; shaping < kMostShapings; ++shaping) {
    Bindings bindings = {{}, guess.rest};
    size_t digits = shaping;
    for (size_t i = 0; i < shapes.size(); digits /= shapes[i++].size()) {
      bindings.variables.push_back({guess.ids[i], shapes[i][digits % shapes[i].size()]});
    }
    if (digits > 0 || Equate(egraph, rule, bindings, id)) return;
  }
}

int DepthOf(const Expression& expression) {
  int depth = 0;
  if (expression.call() == nullptr) return depth;
  for (const Expression& operand : expression.call()->operands) depth = std::max(depth, DepthOf(operand) + 1);
  return depth;
}

bool MayMatch(const TensorEGraph& egraph, const Node& top, Id id) {
  if (egraph.data(id).tuple != nullptr) return false;
  const auto nodes = egraph.Nodes(id);
  return Rearranges(top, egraph.opset()) || std::any_of(nodes.begin(), nodes.end(), [&](const ENode& node) {
           return egraph.OperationOf(node) != nullptr && egraph.OperationOf(node)->spelling.node.Is(top.op);
         });
}

}  // namespace

Rule RuleOf(UserRule rule) {
  auto shared = std::make_shared<const UserRule>(std::move(rule));
  return {shared->name, DepthOf(shared->left),
          [shared](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              if (!MayMatch(egraph, shared->left.call()->node, id)) continue;
              // Matching adds literals, so it cannot be part of the search.
              actions.push_back([&rule = *shared, id](TensorEGraph& g) {
                g.Rebuild();
                for (const Guess& guess : Guesser(g, rule.variables.size()).Guesses(rule.left, g.Find(id))) {
                  TryShapes(g, rule, guess, id);
                }
              });
            }
          }};
}

}  // namespace untwist::internal
