#include "rules/rules.h"

namespace untwist::internal {
namespace {

// The rules that only move data, or do the same arithmetic ahead of time.
std::vector<Rule> MovingRules(LayoutCap& cap, bool may_reorder_sums) {
  return {
      ComposeViews(),     MoveViews(cap, may_reorder_sums),
      FoldConstants(),    DropIdentities(),
      MergeClips(),       FoldPads(),
      MatMulAsGemm(),     DropNeutrals(),
      DropRoundTrips(),   MergeCasts(),
      DropExpands(),      MergeSelections(),
      MergeConcats(),     DropEmptyParts(),
      GatherNdAsGather(),
  };
}

}  // namespace

std::vector<Rule> ExactRules(LayoutCap& cap) { return MovingRules(cap, false); }

std::vector<Rule> AllRules(LayoutCap& cap) {
  std::vector<Rule> rules = MovingRules(cap, true);
  rules.insert(rules.end(), {FuseArithmetic(), FuseAcrossRelu(), FoldIntoResults(), FoldIntoConvInputs(),
                             SpellOutBatchNorm(), FuseGelu(), FuseHardSwish(), FuseLayerNorm(), SplitWeights(),
                             LowerEinsums(), FuseBatchNorm(), PointwiseConvAsGemm()});
  return rules;
}

std::set<std::string> RuleNames() {
  LayoutCap cap;
  std::set<std::string> names;
  for (const Rule& rule : AllRules(cap)) names.insert(rule.name);
  return names;
}

}  // namespace untwist::internal
