#include "rules/match/equation.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "rules/match/procedure.h"

namespace untwist::internal {
namespace {

// For one match. An equation that would need more may miss it.
constexpr int kMostShapings = 256;

// A user's rule may regroup for ever, as associativity does, so it gets more room than a chain, and is watched closely.
constexpr int kMostOffersOfUsers = 64;
constexpr size_t kClassesBetweenChecks = 16;

std::pair<absl::string_view, absl::string_view> SidesOf(absl::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits(" = ", 1));
}

// The shapes to try for a variable: those that the input gives it, and those in which the e-nodes read it.
std::vector<Shape> ShapesFor(const Match& match, const Shaped& value, const std::vector<Shape>& read_in) {
  if (value.id == egraph::kNoId) return {value.shape};
  const ClassData& data = match.egraph.data(value.id);
  std::vector<Shape> shapes;
  const auto add = [&](const Shape& shape) {
    if (!data.size.is_unknown() && Product(shape) == data.size && std::ranges::count(shapes, shape) == 0)
      shapes.push_back(shape);
  };
  for (const uint32_t index : data.shapes) add(match.egraph.tables().sizes[index]);
  std::ranges::for_each(read_in, add);
  return shapes;
}

// A scalar may stand for a float attribute, as an epsilon does, and the other way round. Fails if the type is unknown.
bool BindScalars(const Expression& right, Match& match) {
  for (const auto& [name, value] : match.attributes) {
    const auto* number = std::get_if<float>(&value);
    if (number == nullptr) continue;
    const std::optional<Shaped> scalar = Shaped::OfNumber(*number, match.type());
    if (!scalar) return false;
    match.values.try_emplace(name, *scalar);
  }
  for (const Expression::Call* call : right.Calls()) {
    for (const auto& [attribute, name] : call->variables) {
      const std::optional<double> number = match.attributes.contains(name) ? std::nullopt : match.Number(name);
      if (number) match.attributes[name] = static_cast<float>(*number);
    }
  }
  return true;
}

bool Holds(const Equation& equation, Match& match) {
  const TensorEGraph& egraph = match.egraph;
  const std::optional<Shaped> left = equation.left->Prove(match);
  if (!left) return false;
  if (equation.right && !BindScalars(*equation.right, match)) return false;
  if (equation.guard != nullptr && !equation.guard(match)) return false;
  if (!equation.right) return true;
  const std::optional<Shaped> right = Build(egraph, *equation.right, match, [&](Application application) {
    std::optional<Described> described = Describe(egraph, std::move(application));
    return described ? std::optional(std::move(described->results)) : std::nullopt;
  });
  return right && right->id != match.id && right->shape == left->shape && right->TypeIn(egraph) == match.type();
}

std::optional<Rule::Action> ActionFor(const Equation& equation, Match& match) {
  if (equation.computed) return equation.computed(match);
  std::map<std::string, std::vector<Shape>> choices;
  for (const auto& [name, read_in] : match.shapes) {
    if ((choices[name] = ShapesFor(match, match[name], read_in)).empty()) return std::nullopt;
  }
  for (size_t shaping = 0; shaping < kMostShapings; ++shaping) {
    Match shaped = match;
    size_t digits = shaping;
    for (const auto& [name, shapes] : choices)
      shaped[name].shape = shapes[std::exchange(digits, digits / shapes.size()) % shapes.size()];
    if (digits > 0) break;
    if (!Holds(equation, shaped)) continue;
    return [&equation, id = match.id, bindings = Bindings(std::move(shaped))](TensorEGraph& g) {
      const std::optional<Id> right =
          equation.add ? equation.add(g, bindings) : AddExpression(g, *equation.right, bindings, g.data(id).is_exact);
      if (right) g.Union(id, *right);
    };
  }
  return std::nullopt;
}

// A new layout of a value changes no class that reads the value, so a pattern with Views looks around by itself.
std::vector<Id> AcrossFamilies(const TensorEGraph& egraph, absl::Span<const Id> classes, int depth) {
  absl::flat_hash_set<Id> reached(classes.begin(), classes.end());
  std::vector<Id> rim(classes.begin(), classes.end());
  absl::flat_hash_set<Id> roots;
  for (int step = 1; step < std::max(depth, 2); ++step) {
    for (const Id id : std::exchange(rim, {})) {
      if (egraph.IsSmallConstant(id) || !roots.insert(egraph.data(id).root).second) continue;
      for (const Id member : egraph.Family(id)) {
        reached.insert(member);
        for (const ENode parent : egraph.Parents(member)) {
          if (reached.insert(parent.eclass).second) rim.push_back(parent.eclass);
        }
      }
    }
  }
  rim.assign(reached.begin(), reached.end());
  std::ranges::sort(rim);
  return rim;
}

std::vector<Id> Filtered(const TensorEGraph& egraph, const Equation& equation, absl::Span<const Id> classes) {
  const OperatorNames names = equation.left->expression().call()->node.op;
  const auto passes = [&](const ENode& node) {
    const Operation* operation = egraph.OperationOf(node, names);
    return operation != nullptr && equation.filter(egraph, *operation, node.children);
  };
  std::vector<Id> passed;
  for (const Id id : classes) {
    if (!egraph.Has(id, names)) continue;
    const auto nodes = egraph.Nodes(id);
    if (std::any_of(nodes.begin(), nodes.end(), passes)) passed.push_back(id);
  }
  return passed;
}

class EquationSearch {
 public:
  explicit EquationSearch(std::shared_ptr<const Equations> equations)
      : equations_(std::move(equations)), offers_(equations_->front().add ? Offers(kMostOffersOfUsers) : Offers()) {}

  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    if (std::exchange(is_first_, false)) AddSearchers(egraph);
    for (auto& [equation, searcher] : searchers_) Search(egraph, *equation, searcher, classes, actions);
  }

 private:
  // For the equations that the opset and the target take.
  void AddSearchers(const TensorEGraph& egraph) {
    const auto exists = [&](const Expression::Call* call) {
      return FindOp({call->node.op}, egraph.opset()) != nullptr;
    };
    for (const Equation& equation : *equations_) {
      const LanguageOptions& wishes = egraph.analysis().options();
      const bool is_asked = equation.spells_out.empty() || wishes.spelled_out.contains(equation.spells_out) ||
                            wishes.approximated.contains(equation.spells_out);
      if (is_asked && (!equation.right || std::ranges::all_of(equation.right->Calls(), exists)))
        searchers_.emplace_back(&equation, *equation.left);
    }
  }

  void Search(const TensorEGraph& egraph, const Equation& equation, Pattern::Searcher& searcher,
              absl::Span<const Id> classes, Actions& actions) {
    const Pattern& left = *equation.left;
    Offers::Key key;
    bool from_head = true;
    const auto is_new = [&](absl::Span<const Id> ids) {
      // An exact value may be spelled out, since that defines its operator. A small constant may not: constants merge
      // by value, and the spelling could round to another.
      const bool must_stay =
          equation.spells_out.empty() ? egraph.data(ids[0]).is_exact : egraph.IsSmallConstant(ids[0]);
      if (equation.rounding == Rounding::kOfElements && must_stay) return false;
      key = equation.add ? Offers::Key(ids.begin(), ids.end()) : Offers::OfFamilies(egraph, ids);
      // Built-in equations may always fuse back to the head of a chain: a first variable that is not the same operator.
      from_head = !equation.add && (ids.size() < 2 || !egraph.Has(ids[1], left.expression().call()->node.op));
      return offers_.IsOpen(key, from_head);
    };
    std::vector<Id> others;
    if (left.has_views()) classes = others = AcrossFamilies(egraph, classes, left.depth());
    if (equation.filter != nullptr) classes = others = Filtered(egraph, equation, classes);
    searcher.Search(egraph, classes, is_new, [&](Match& match) {
      if (std::optional<Rule::Action> action = ActionFor(equation, match)) {
        offers_.Admit(key, from_head);
        actions.push_back(*std::move(action));
      }
    });
  }

  std::shared_ptr<const Equations> equations_;
  std::deque<std::pair<const Equation*, Pattern::Searcher>> searchers_;
  bool is_first_ = true;
  Offers offers_;
};

}  // namespace

Equation::Equation(std::string name, absl::string_view text)
    : Equation(std::move(name), ParseExpression(SidesOf(text).first),
               SidesOf(text).second.empty() ? std::nullopt : std::optional(ParseExpression(SidesOf(text).second))) {}

Equation::Equation(std::string name, Expression left, std::optional<Expression> right)
    : name(std::move(name)), left(std::make_shared<const Pattern>(std::move(left))), right(std::move(right)) {}

Equations Definition(const std::string& name, absl::string_view text, const Equation::Guard& holds) {
  const auto [fused, body] = SidesOf(text);
  const Rounding rounding = absl::StrContains(body, "Reduce") ? Rounding::kOfSums : Rounding::kOfElements;
  // In a narrower type the steps could overflow where the operator does not.
  const auto is_wide = [holds](Match& match) {
    return BitsOf(match.type()) >= 32 && (holds == nullptr || holds(match));
  };
  Equations equations = {Equation(name, text).If(is_wide).Rounds(rounding)};
  equations[0].spells_out = equations[0].left->expression().call()->node.op;
  for (absl::string_view rest = body;; rest = rest.substr(0, rest.find_last_of("*+") - 1)) {
    const std::string spelled = absl::StrReplaceAll(rest, {{"?", ""}});
    equations.push_back(Equation(name, ParseExpression(spelled), ParseExpression(fused)).If(holds).Rounds(rounding));
    if (!absl::EndsWith(rest, "?")) return equations;
  }
}

std::optional<Shaped> Build(const TensorEGraph& egraph, const Expression& expression, const Bindings& bindings,
                            Place place) {
  if (const Expression::Variable* variable = expression.variable()) {
    const auto found = bindings.values.find(variable->name);
    return found != bindings.values.end() ? found->second : Shaped();
  }
  const Expression::Call* call = expression.call();
  const auto build = [&](size_t operand) { return Build(egraph, call->operands[operand], bindings, place); };
  std::optional<Application> application = call != nullptr ? Instantiate(egraph, *call, bindings, build) : std::nullopt;
  if (application && call->is_infix && !application->inputs[1].is_given()) return application->inputs[0];
  const std::optional<std::vector<Shaped>> results = application ? place(*std::move(application)) : std::nullopt;
  return results ? std::optional((*results)[call->result]) : std::nullopt;
}

std::optional<Id> AddExpression(TensorEGraph& egraph, const Expression& expression, const Bindings& bindings,
                                bool is_exact) {
  const std::optional<Shaped> result = Build(egraph, expression, bindings, [&](Application application) {
    std::optional<Described> described = Describe(egraph, std::move(application));
    return described ? std::optional(AddDescribed(egraph, *std::move(described), is_exact)) : std::nullopt;
  });
  if (!result) return std::nullopt;
  return result->id != egraph::kNoId ? result->id : egraph.AddConstant(*result->literal);
}

Rule RuleOf(std::shared_ptr<const Equations> equations) {
  Rule rule = {equations->front().name};
  for (const Equation& equation : *equations) rule.depth = std::max(rule.depth, equation.left->depth());
  if (equations->front().add) rule.classes_per_search = kClassesBetweenChecks;
  rule.search = [search = std::make_shared<EquationSearch>(std::move(equations))](
                    const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    search->Search(egraph, classes, actions);
  };
  return rule;
}

}  // namespace untwist::internal
