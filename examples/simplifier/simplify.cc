// Simplifies a term such as "(+ (* x 2) (* x -1))", and says why the result is equal to it.
#include <iostream>

#include "absl/strings/numbers.h"
#include "egraph/proofs.h"
#include "egraph/runner.h"
#include "egraph/text.h"
#include "egraph/tree.h"

namespace eg = untwist::egraph;

// 1. The language.
struct Op {
  enum Kind { kNumber, kLetter, kAdd, kMul } kind;
  int32_t value = 0;

  static std::optional<Op> Parse(absl::string_view word, size_t arity) {
    if (arity == 2 && (word == "+" || word == "*")) return Op{word == "+" ? kAdd : kMul};
    if (int32_t number = 0; arity == 0 && absl::SimpleAtoi(word, &number)) return Op{kNumber, number};
    return arity == 0 && word.size() == 1 ? std::optional(Op{kLetter, word[0]}) : std::nullopt;
  }

  std::string ToText() const {
    if (kind == kNumber) return std::to_string(value);
    return {kind == kLetter ? static_cast<char>(value) : kind == kAdd ? '+' : '*'};
  }

  bool operator==(const Op&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Op& op) {
    return H::combine(std::move(state), op.kind, op.value);
  }
};

// 2. An analysis: the value of a class, where it has one that fits.
struct Folding;
using EGraph = eg::EGraph<Op, Folding, eg::Proofs<Op>>;

struct Folding {
  using Data = std::optional<int32_t>;

  Data Make(const EGraph& egraph, const Op& op, absl::Span<const eg::Id> children, eg::Id /*id*/) {
    if (op.kind == Op::kNumber) return op.value;
    if (op.kind == Op::kLetter || !egraph.data(children[0]) || !egraph.data(children[1])) return std::nullopt;
    const int64_t a = *egraph.data(children[0]);
    const int64_t b = *egraph.data(children[1]);
    const int64_t result = op.kind == Op::kAdd ? a + b : a * b;
    return std::in_range<int32_t>(result) ? Data(result) : std::nullopt;
  }

  eg::Merged Merge(Data& into, Data from) { return eg::MergeKnown(into, from); }

  void Modify(EGraph& egraph, eg::Id id) {
    if (const Data value = egraph.data(id)) egraph.Union(id, egraph.Add({Op::kNumber, *value}, {}));
  }
};

// 3. The rules.
constexpr const char* kRules[][2] = {
    {"commute-add", "(+ ?a ?b) => (+ ?b ?a)"},
    {"commute-mul", "(* ?a ?b) => (* ?b ?a)"},
    {"associate-add", "(+ ?a (+ ?b ?c)) => (+ (+ ?a ?b) ?c)"},
    {"factor", "(+ (* ?a ?b) (* ?a ?c)) => (* ?a (+ ?b ?c))"},
    {"add-zero", "(+ ?a 0) => ?a"},
    {"mul-zero", "(* ?a 0) => 0"},
    {"mul-one", "(* ?a 1) => ?a"},
};

int main(int argc, char** argv) {
  const absl::StatusOr<eg::Pattern<Op>> term = eg::ParsePattern<Op>(argc == 2 ? argv[1] : "");
  if (!term.ok() || term->var_count() > 0) {
    std::cerr << "usage: simplify TERM\n" << term.status().message() << '\n';
    return 2;
  }
  std::vector<eg::Rule<EGraph>> rules;
  for (const auto& [name, text] : kRules) rules.push_back(eg::ParseRewrite<EGraph>(name, text).value());

  // 4. Saturate, extract and explain.
  EGraph egraph;
  const eg::Id root = term->Instantiate(egraph);
  eg::Run(egraph, rules, {.nodes = 10'000, .iterations = 30}, {.backoff = eg::Backoff()});
  const eg::Pattern<Op> best = eg::CheapestTree(egraph, root);
  std::cout << ToText(best) << '\n';
  for (const eg::Step<Op>& step : egraph.proofs().Explain(*term, best).value_or(std::vector<eg::Step<Op>>())) {
    std::cout << "  " << ToText(step.from) << " = " << ToText(step.to) << " by " << step.reason << '\n';
  }
}
