#include "rules/match/polynomial.h"

#include <algorithm>
#include <cmath>

namespace untwist::internal {
namespace {

constexpr int kHighestPower = 4;
constexpr size_t kMostCuts = 64;
constexpr size_t kMostProducts = 256;

bool AddTerm(Polynomial& sum, const Monomial& monomial, double coefficient) {
  double& total = sum[monomial];
  const bool cancels = total * coefficient < 0;
  total += coefficient;
  return !cancels && std::isnormal(total);
}

std::optional<Polynomial> Multiplied(const Polynomial& a, const Polynomial& b) {
  if (a.size() * b.size() > kMostProducts) return std::nullopt;
  Polynomial product;
  for (const auto& [left, first] : a) {
    for (const auto& [right, second] : b) {
      std::map<Id, int> powers(left.begin(), left.end());
      for (const auto& [leaf, halves] : right) {
        int& power = powers[leaf];
        if (power != 0 && (power * halves < 0 || power % 2 != 0 || halves % 2 != 0)) return std::nullopt;
        if (std::abs(power += halves) > 2 * kHighestPower) return std::nullopt;
      }
      if (!AddTerm(product, Monomial(powers.begin(), powers.end()), first * second)) return std::nullopt;
    }
  }
  return product;
}

std::optional<Polynomial> Raised(const Polynomial& base, double exponent) {
  if (exponent == 1) return base;
  if (std::abs(exponent) > kHighestPower || exponent == 0 || 2 * exponent != std::floor(2 * exponent))
    return std::nullopt;
  if (exponent > 1 && exponent == std::floor(exponent)) {
    const std::optional<Polynomial> lower = Raised(base, exponent - 1);
    return lower ? Multiplied(*lower, base) : std::nullopt;
  }
  Monomial monomial = base.begin()->first;
  const bool is_plain = monomial.empty() || (monomial.size() == 1 && std::abs(monomial[0].second) == 2);
  if (base.size() > 1 || !(exponent == -1 || is_plain)) return std::nullopt;
  for (auto& [leaf, halves] : monomial) halves = static_cast<int>(halves * exponent);
  Polynomial power;
  return AddTerm(power, monomial, std::pow(base.begin()->second, exponent)) ? std::optional(power) : std::nullopt;
}

// Whether `actual` is `goal` with these leaves, but for what a few roundings do to its coefficients.
bool IsNear(const Polynomial& actual, const Polynomial& goal, const std::vector<Id>& leaves, DataType type) {
  const double tolerance = BitsOf(type) <= 16 ? 0x1p-10 : BitsOf(type) == 32 ? 0x1p-22 : 0x1p-50;
  return actual.size() == goal.size() && std::ranges::all_of(goal, [&](const auto& term) {
           Monomial monomial = term.first;
           for (auto& [leaf, halves] : monomial) leaf = leaves[leaf];
           std::ranges::sort(monomial);
           const auto found = actual.find(monomial);
           return found != actual.end() && std::abs(found->second / term.second - 1) <= tolerance;
         });
}

}  // namespace

std::optional<Polynomial> Arithmetic(absl::string_view op, const Polynomial& a, const Polynomial& b) {
  if (op == "Mul" || op == "Neg") return Multiplied(a, op == "Mul" ? b : Polynomial{{{}, -1}});
  if (op == "Sqrt" || op == "Reciprocal") return Raised(a, op == "Sqrt" ? 0.5 : -1);
  if (op == "Pow") return b.size() == 1 && b.begin()->first.empty() ? Raised(a, b.begin()->second) : std::nullopt;
  if (op == "Div") {
    const std::optional<Polynomial> inverse = Raised(b, -1);
    return inverse ? Multiplied(a, *inverse) : std::nullopt;
  }
  Polynomial sum = a;
  const auto add = [&](const auto& term) { return AddTerm(sum, term.first, op == "Sub" ? -term.second : term.second); };
  return std::ranges::all_of(b, add) ? std::optional(std::move(sum)) : std::nullopt;
}

std::vector<std::pair<const Cut*, std::vector<Id>>> Cuts::Matching(Id id) {
  std::vector<std::pair<const Cut*, std::vector<Id>>> matching;
  for (const Cut* cut : Of(id, kDeepest)) {
    if (!cut->node || cut->leaves.size() != leaves_ || cut->polynomial.size() != goal_.size()) continue;
    std::vector<Id> leaves = cut->leaves;
    do {
      if (IsNear(cut->polynomial, goal_, leaves, egraph_.data(id).type)) matching.emplace_back(cut, leaves);
    } while (std::next_permutation(leaves.begin(), leaves.end()));
  }
  return matching;
}

bool Cuts::Reaches(Id id, OperatorNames names, int depth) {
  if ((egraph_.data(id).operators & (names.bits | kArithmetic.bits)) == 0) return false;
  if (const auto known = reaches_.find({id, depth}); known != reaches_.end()) return known->second;
  bool reaches = depth < kDeepest && egraph_.Has(id, names);
  for (const ENode node : egraph_.Nodes(id)) {
    if (reaches || depth == 0 || egraph_.OperationOf(node, kArithmetic) == nullptr) continue;
    reaches = std::ranges::any_of(node.children, [&](Id child) { return Reaches(child, names, depth - 1); });
  }
  return reaches_[{id, depth}] = reaches;
}

const std::vector<const Cut*>& Cuts::Of(Id id, int depth) {
  const ClassData& data = egraph_.data(id);
  const auto [found, is_new] = cuts_.try_emplace({id, data.constant ? 0 : depth});
  std::vector<const Cut*>& cuts = found->second;
  if (!is_new) return cuts;
  cuts.push_back(&store_.emplace_back(Cut{{{{{id, 2}}, 1}}, {id}, id}));
  const bool is_number = data.size == 1 && (IsFloat(data.type) || IsInteger(data.type));
  if (const std::optional<Tensor> value = is_number ? egraph_.ValueOf(id) : std::nullopt) {
    cuts.push_back(&store_.emplace_back(Cut{{{{}, value->To<double>()[0]}}, {}, id}));
  }
  if (depth == 0 || data.constant || !IsFloat(data.type)) return cuts;
  for (const ENode node : egraph_.Nodes(id)) {
    if (egraph_.OperationOf(node, kArithmetic) == nullptr) continue;
    for (const Cut* a : Of(node.children[0], depth - 1)) {
      if (node.children.size() == 1) Add(node, {a}, cuts);
      for (size_t i = 1; i < node.children.size(); ++i) {
        for (const Cut* b : Of(node.children[i], depth - 1)) Add(node, {a, b}, cuts);
      }
    }
  }
  return cuts;
}

// Since nothing cancels, a cut with more leaves or terms than the goal is no part of it.
void Cuts::Add(const ENode& node, std::vector<const Cut*> operands, std::vector<const Cut*>& cuts) {
  std::vector<Id> leaves;
  std::ranges::set_union(operands[0]->leaves, operands.back()->leaves, std::back_inserter(leaves));
  if (leaves.size() > leaves_ || cuts.size() >= kMostCuts) return;
  std::optional<Polynomial> polynomial =
      Arithmetic(egraph_.OperationOf(node)->name(), operands[0]->polynomial, operands.back()->polynomial);
  if (!polynomial || polynomial->size() > goal_.size()) return;
  if (std::ranges::any_of(cuts, [&](const Cut* other) { return other->polynomial == *polynomial; })) return;
  cuts.push_back(
      &store_.emplace_back(Cut{*std::move(polynomial), std::move(leaves), node.eclass, node, std::move(operands)}));
}

}  // namespace untwist::internal
