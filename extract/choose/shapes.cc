#include "extract/choose/shapes.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "extract/choose/rearrange.h"
#include "extract/choose/supply.h"
#include "extract/target/limits.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

bool HasComputedOperand(const Spelling& spelling) {
  return std::ranges::any_of(spelling.operands, [](const Spelling::Operand& operand) {
    const auto* list = std::get_if<std::vector<Dim>>(&operand);
    return list != nullptr && !ToInts(*list);
  });
}

Shape WithoutOnes(Shape shape) {
  std::erase(shape, Dim(1));
  return shape;
}

// Each step is a maker, and each shape in which a buffer is read is a good.
class ShapeProblem {
 public:
  ShapeProblem(const Plan& plan, const Reshaper& reshaper, const Deadline& deadline)
      : plan_(plan), reshaper_(reshaper), deadline_(deadline), forms_(ListForms(plan, reshaper.priced(), deadline)) {
    const Source& source = reshaper.priced().origins().source();
    for (size_t step = 0; step < plan.steps.size(); ++step) {
      if (forms_[step].empty()) forms_[step].emplace_back();  // A constant that only anchors a symbol.
      SupplyProblem::Maker maker;
      for (const StepForm& form : forms_[step]) maker.options.push_back(OptionOf(plan.steps[step], form));
      problem_.makers.push_back(std::move(maker));
    }
    for (size_t i = 0; i < plan.roots.size(); ++i) {
      if (reshaper.IsAlwaysStored(plan.roots[i])) continue;
      problem_.goods[GoodOf(plan.roots[i], source.values[source.roots[i]].shape)].is_required = true;
    }
  }

  absl::StatusOr<ShapeChoice> Choose() && {
    const Supply supply = SolveSupply(problem_, deadline_);
    if (supply.cost == kForbidden) return Unsupported("the opset cannot spell a Reshape that is needed");
    ShapeChoice choice = {{}, supply.is_optimal, supply.cost};
    for (size_t step = 0; step < forms_.size(); ++step)
      choice.forms.push_back(std::move(forms_[step][supply.options[step]]));
    return choice;
  }

 private:
  // Among equals: the input's node, else the form that was found nearest to one.
  SupplyProblem::Option OptionOf(const Plan::Step& step, const StepForm& form) {
    SupplyProblem::Option option = {form.origin != nullptr ? 0 : kTieBreak};
    for (size_t port = 0; step.term.kind != Term::Kind::kSizes && port < step.operands.size(); ++port) {
      if (reshaper_.IsAlwaysStored(step.operands[port])) continue;
      option.needs.push_back(GoodOf(step.operands[port], form.spelling.shapes[port]));
    }
    return option;
  }

  int GoodOf(int buffer, const Shape& shape) {
    const auto [found, is_new] = goods_.try_emplace({buffer, shape}, problem_.goods.size());
    if (!is_new) return found->second;
    SupplyProblem::Offer offer = {plan_.buffers[buffer].step};
    const int from_end = plan_.StepOf(buffer).results.back() - buffer;
    offer.prices.reserve(forms_[offer.maker].size());
    for (const StepForm& form : forms_[offer.maker]) {
      offer.prices.push_back(reshaper_.Between(buffer, form.spelling.shapes.rbegin()[from_end], shape).price);
    }
    problem_.goods.push_back({{std::move(offer)}});
    return found->second;
  }

  const Plan& plan_;
  const Reshaper& reshaper_;
  const Deadline& deadline_;
  std::vector<std::vector<StepForm>> forms_;
  SupplyProblem problem_;
  absl::flat_hash_map<std::pair<int, Shape>, int> goods_;
};

}  // namespace

bool Reshaper::IsAlwaysStored(int buffer) const {
  return plan_.IsConstant(buffer) && PriceOfStoring(buffer) <= priced_.costs().reshape;
}

Reshaper::Way Reshaper::Between(int buffer, const Shape& from, const Shape& to) const {
  if (from == to) return {0};
  const auto [type, eclass, step] = plan_.buffers[buffer];
  const Origins& origins = priced_.origins();
  const int64_t opset = origins.egraph().opset();
  if (!CanRearrange(type, opset) || IsAlwaysStored(buffer)) {
    return {plan_.IsConstant(buffer) ? PriceOfStoring(buffer) : kForbidden};
  }

  const double reshape = priced_.costs().OfReshape(type, Product(to)) + priced_.neighbours().OnRearranging(eclass);
  const Node* origin = nullptr;
  const std::vector<Source::Value>& values = origins.source().values;
  for (const Source::Rearrangement* node : eclass == egraph::kNoId ? absl::Span<const Source::Rearrangement* const>()
                                                                   : origins.RearrangementsInto(eclass)) {
    if (!node->layout.is_identity() || node->node->Is("Transpose") || values[node->to].shape != to) continue;
    if (node->form && values[node->from].shape == from && priced_.target().Allows(node->node->op))
      return {reshape, StepForm{*node->form, node->node}};
    if (origin == nullptr && node->node->Is("Reshape")) origin = node->node;
  }
  std::optional<Spelling> spelling = SpellReshape(from, to, priced_.inference().facts, opset, priced_.target());
  if (!spelling || HasComputedOperand(*spelling)) {
    // Axes of size 1 can move without any sizes: a Squeeze, and then an Unsqueeze.
    const Shape core = WithoutOnes(from);
    if (core == WithoutOnes(to) && core != from && core != to) {
      Way way = Between(buffer, core, to);
      way.price += Between(buffer, from, core).price;
      return way;
    }
  }
  if (!spelling) return {kForbidden};
  if (origin != nullptr) spelling->node.name = origin->name;
  const double price = reshape + (HasComputedOperand(*spelling) ? priced_.costs().node : 0) +
                       (priced_.target().Allows(spelling->node.op) ? 0 : kPriceOfBreach) +
                       (priced_.neighbours().IsFusionBoundary(eclass) ? kTieBreak : kOffBoundary);
  return {price, StepForm{*std::move(spelling)}};
}

absl::StatusOr<ShapeChoice> ChooseShapes(const Plan& plan, const Reshaper& reshaper, const Deadline& deadline) {
  return ShapeProblem(plan, reshaper, deadline).Choose();
}

}  // namespace untwist::internal
