// Two operators that are one, and one that is a simpler one.
#include <algorithm>
#include <cmath>

#include "ir/ops/op.h"
#include "rules/equations.h"
#include "rules/match/spell.h"

namespace untwist::internal {
namespace {

// Binds `low` and `high`. Clipping the inner bounds, rather than intersecting the ranges, also holds for disjoint ones.
// Each must be finite: runtimes differ on NaN, and a bound that is left out stands for the largest finite value.
bool MergeBounds(Match& match) {
  const std::optional<Shaped> zero = Shaped::OfNumber(0, match.type());
  if (!zero) return false;
  if (match.operation(0).name() == "Relu") match["c"] = *zero;
  if (match.operation(1).name() == "Relu") match["a"] = *zero;
  std::map<std::string, Tensor> bounds;
  for (const char* name : {"a", "b", "c", "d"}) {
    if (!match[name].is_given()) continue;
    if (!std::isfinite(match.Number(name).value_or(NAN))) return false;
    bounds[name] = match[name].ValueIn(match.egraph)->Reshaped({});
  }
  const auto find = [&](const char* name) { return bounds.contains(name) ? &bounds[name] : nullptr; };
  for (const auto& [merged, inner, outer] : {std::tuple("low", "a", "c"), std::tuple("high", "b", "d")}) {
    if (find(inner) == nullptr && find(outer) == nullptr) continue;
    const absl::StatusOr<Tensors> bound =
        find(inner) == nullptr ? Tensors{*find(outer)}
                               : Evaluate({"Clip", {"x", find("c") ? "c" : "", find("d") ? "d" : ""}, {"y"}},
                                          kNewestOpset, {find(inner), find("c"), find("d")});
    if (!bound.ok()) return false;
    match[merged] = Shaped::Of(bound->front());
  }
  // Relus let an infinity through.
  return match.operation(0).name() != "Relu" || match.operation(1).name() != "Relu";
}

// Where a Clip is spelled out as these two, its spelling would be merged again, and so on for ever.
bool MergeExtremes(Match& match) {
  return !match.egraph.analysis().options().spelled_out.contains("Clip") && MergeBounds(match);
}

// The tuples of a GatherND may be arranged in any way, so a list of them has the lowest rank.
std::optional<Rule::Action> OnListOfTuples(Match& match) {
  Application gather = match.application();
  Shape& tuples = gather.inputs[1].shape;
  if (tuples.size() <= 2 || Product(tuples).is_unknown() || gather.node.GetOr<int64_t>("batch_dims", 0) != 0)
    return std::nullopt;
  tuples = {Product(absl::MakeSpan(tuples).first(tuples.size() - 1)), tuples.back()};
  return Equate(match.id, std::move(gather));
}

bool HasOneCoordinate(Match& match) { return !match["i"].shape.empty() && match["i"].shape.back() == 1; }

}  // namespace

Equations Merges() {
  return {
      Equation("merge-clips", "Clip|Relu(Clip|Relu(x, a?, b?), c?, d?) = Clip(x, low, high)").If(MergeBounds),
      Equation("merge-clips", "Min(Max|Relu(x, a?), d) = Clip(x, low, high)").If(MergeExtremes),
      Equation("merge-clips", "Max|Relu(Min(x, b), c?) = Clip(x, low, high)").If(MergeExtremes),
      Equation("swap-where", "Where(Not(c), x, y) = Where(c, y, x)"),
      Equation("gather-nd-as-gather", "GatherND(x, i) = Gather(x, Squeeze(i, [-1]))").If(HasOneCoordinate),
      OnRequest(Equation("spell-out-exactly", "GatherND(x, i)").Then(OnListOfTuples)),
  };
}

}  // namespace untwist::internal
