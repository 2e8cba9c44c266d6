#include "rules/rules.h"

#include <algorithm>
#include <map>

#include "rules/equations.h"
#include "rules/fusions/fusions.h"

namespace untwist::internal {
namespace {

std::map<std::string, Equations> EquationsByRule() {
  std::map<std::string, Equations> rules;
  for (const Equations& theme : {NoOps(), Merges(), Casts(), Operands(), Dilations(), Definitions(), SpellingsOut(),
                                 Products(), Pads(), Einsums()}) {
    for (const Equation& equation : theme) rules[equation.name].push_back(equation);
  }
  return rules;
}

std::vector<Rule> BuiltInRules(LayoutCap& cap, bool may_round) {
  std::vector<Rule> rules = {ComposeViews(), MoveViews(cap, may_round), FoldConstants(),
                             DropExpands(),  MergeSelections(),         MergeConcats()};
  rules.insert(rules.end(),
               {MoveSelections(), MergeCrops(), SliceRanges(), DropZeroStates(), ScatterAsCopies(), CancelReshapes()});
  // They are parsed once and never freed, so the rules point at them without owning them.
  static const auto& equations = *new auto(EquationsByRule());
  for (const auto& [name, rule] : equations) {
    if (may_round || rule[0].rounding == Rounding::kSame) rules.push_back(RuleOf({std::shared_ptr<void>(), &rule}));
  }
  if (!may_round) return rules;
  rules.insert(rules.end(), {MoveScalars(), FuseArithmetic(), FuseAcrossRelu(), FoldIntoResults(), FoldIntoConvInputs(),
                             SplitWeights(), FuseBatchNorm()});
  rules.insert(rules.end(), {FuseAttention(), FuseRotaryEmbedding(), SpellOutAttention()});
  rules.insert(rules.end(),
               {FoldIntoProductInputs(), ComposeMaps(), AddMaps(), DistributeMaps(), CommuteMaps(), ConvolvePatches()});
  return rules;
}

}  // namespace

std::vector<Rule> AllRules(LayoutCap& cap) { return BuiltInRules(cap, true); }
std::vector<Rule> ExactRules(LayoutCap& cap) { return BuiltInRules(cap, false); }

std::set<std::string> RuleNames() {
  LayoutCap cap;
  std::set<std::string> names;
  for (const Rule& rule : AllRules(cap)) names.insert(rule.name);
  return names;
}

}  // namespace untwist::internal
