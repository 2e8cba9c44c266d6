// Einsum as the Views, sums and MatMuls that it stands for, which layouts can move through.
#include "ir/ops/einsum.h"

#include <algorithm>
#include <utility>

#include "rules/equations.h"
#include "rules/match/spell.h"

namespace untwist::internal {
namespace {

Ints Joined(std::initializer_list<Ints> parts) {
  Ints labels;
  for (const Ints& part : parts) labels.insert(labels.end(), part.begin(), part.end());
  return labels;
}

// Those of `labels` that `other` has, or lacks.
Ints Filter(Ints labels, const Ints& other, bool has) {
  std::erase_if(labels, [&](int64_t label) { return (std::ranges::count(other, label) > 0) != has; });
  return labels;
}

// Multiplies the operands from left to right, and sums over each label as soon as nothing else has it.
class Contraction {
 public:
  Contraction(Builder& add, const Subscripts& subscripts) : add_(add), subscripts_(subscripts) {}

  Shaped Of(const std::vector<Shaped>& operands) {
    std::vector<Factor> factors;
    for (size_t i = 0; i < operands.size(); ++i) factors.push_back(FactorOf(operands[i], subscripts_.inputs[i]));
    Factor product = factors[0];
    for (size_t i = 1; i < factors.size(); ++i) {
      Ints kept = subscripts_.output;
      for (size_t later = i + 1; later < factors.size(); ++later) kept = Joined({kept, factors[later].labels});
      const Factor left = Summed(product, Joined({kept, factors[i].labels}));
      product = Multiplied(left, Summed(factors[i], Joined({kept, left.labels})), kept);
    }
    return Grouped(Summed(product, subscripts_.output), {subscripts_.output});
  }

 private:
  struct Factor {
    Id id;
    Ints labels;
  };

  Shaped ValueOf(const Factor& factor) const { return {factor.id, SizesOf(subscripts_, factor.labels)}; }

  // With one axis for each group. The groups have the labels of `factor` in some order.
  Shaped Grouped(Factor factor, std::initializer_list<Ints> groups) {
    Shaped value = ValueOf(factor);
    Ints perm;
    for (const int64_t label : Joined(groups)) {
      const auto place = std::ranges::find(factor.labels, label);
      perm.push_back(place - factor.labels.begin());
      *place = 0;  // No label.
    }
    if (!std::ranges::is_sorted(perm)) value = add_("Transpose", {value}, {{"perm", perm}});
    value.shape.clear();
    for (const Ints& group : groups) value.shape.push_back(Product(SizesOf(subscripts_, group)));
    return value;
  }

  // Without the axes that broadcast, and with the diagonal of those that share a label.
  Factor FactorOf(const Shaped& operand, const Ints& labels) {
    Factor factor = {operand.id};
    for (size_t i = 0; i < labels.size(); ++i) {
      if (operand.shape[i] == subscripts_.sizes.at(labels[i])) factor.labels.push_back(labels[i]);
    }
    for (const auto& [label, size] : subscripts_.sizes) {
      const Ints repeats = Filter(factor.labels, {label}, true), others = Filter(factor.labels, {label}, false);
      if (repeats.size() < 2) continue;
      Dim step = 0;
      for (size_t i = 0; i < repeats.size(); ++i) step = step * size + 1;
      const Shaped rows = Grouped(factor, {others, repeats});
      const auto list = [](const Dim& value) { return Shaped::OfSizes({value}); };
      factor = {add_("Slice", {rows, list(0), list(rows.shape[1]), list(1), list(step)}).id, Joined({others, {label}})};
    }
    return factor;
  }

  Factor Summed(const Factor& factor, const Ints& kept) {
    Ints axes = Iota(std::ssize(factor.labels));
    std::erase_if(axes, [&](int64_t axis) { return std::ranges::count(kept, factor.labels[axis]) > 0; });
    if (axes.empty()) return factor;
    const Shaped sum = add_("ReduceSum", {ValueOf(factor), Shaped::OfInts(axes)});
    return {sum.id, Filter(factor.labels, kept, true)};
  }

  Factor Multiplied(const Factor& left, const Factor& right, const Ints& kept) {
    Ints order;
    for (const int64_t label : kept) {
      if (std::ranges::count(order, label) == 0) order.push_back(label);
    }
    const Ints of_left = Filter(order, left.labels, true);
    const Ints batch = Filter(of_left, right.labels, true);
    const Ints rows = Filter(of_left, right.labels, false);
    const Ints columns = Filter(Filter(order, right.labels, true), left.labels, false);
    const Ints inner = Filter(left.labels, kept, false);
    const Shaped product =
        add_("MatMul", {Grouped(left, {batch, rows, inner}), Grouped(right, {batch, inner, columns})});
    return {product.id, Joined({batch, rows, columns})};
  }

  Builder& add_;
  const Subscripts& subscripts_;
};

// Whether it is at most one MatMul: each label is in two terms or more, and once in each.
bool IsOneProduct(const Subscripts& subscripts) {
  const Ints &left = subscripts.inputs[0], right = subscripts.inputs.size() > 1 ? subscripts.inputs[1] : Ints();
  return subscripts.inputs.size() <= 2 && std::ranges::all_of(subscripts.sizes, [&](const auto& entry) {
           const auto count = [&](const Ints& term) { return std::ranges::count(term, entry.first); };
           return count(left) < 2 && count(right) < 2 && count(left) + count(right) + count(subscripts.output) > 1;
         });
}

std::optional<Rule::Action> Lowered(Match& match) {
  const TensorAnalysis& analysis = match.egraph.analysis();
  const Spelling& einsum = match.operation().spelling;
  const auto shapes = absl::MakeSpan(einsum.shapes).first(einsum.operands.size());
  const auto is_plain = [](const Shape& shape) { return !Product(shape).is_unknown() && Product(shape) != 0; };
  if (!std::ranges::all_of(einsum.shapes, is_plain) || !CanRearrange(match.type(), analysis.opset()))
    return std::nullopt;
  const absl::StatusOr<Subscripts> subscripts = ReadSubscripts(einsum.node, shapes);
  if (!subscripts.ok()) return std::nullopt;
  bool is_simple = IsOneProduct(*subscripts) && IsFloat(match.type());
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Shape full = SizesOf(*subscripts, subscripts->inputs[i]);
    if (!std::ranges::equal(shapes[i], full, [](const Dim& a, const Dim& b) { return a == 1 || a == b; }))
      return std::nullopt;
    is_simple &= shapes[i] == full;
  }
  const bool is_asked =
      analysis.options().spelled_out.contains("Einsum") && (IsFloat(match.type()) || BitsOf(match.type()) >= 32);
  if (!is_asked && (!is_simple || std::ssize(subscripts->sizes) > analysis.max_rank())) return std::nullopt;
  const auto spell = [subscripts = *subscripts](Builder& add, const Application& application) {
    return std::vector{Contraction(add, subscripts).Of(application.inputs)};
  };
  return Respell(match, spell, /*widens=*/!is_simple);
}

}  // namespace

Equations Einsums() { return {Equation("lower-einsums", "Einsum(x, y?)").Then(Lowered).Rounds(Rounding::kOfSums)}; }

}  // namespace untwist::internal
