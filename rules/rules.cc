#include "rules/rules.h"

namespace untwist::internal {

std::vector<Rule> AllRules(LayoutCap& cap) {
  return {ComposeViews(), MoveViews(cap),   FoldConstants(), DropIdentities(),
          MergeClips(),   FuseArithmetic(), FuseAcrossRelu()};
}

}  // namespace untwist::internal
