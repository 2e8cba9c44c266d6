// Merges reshapes and transposes that are next to each other.
#include <algorithm>
#include <utility>

#include "bench/passes/greedy/edits.h"
#include "bench/passes/greedy/passes.h"

namespace untwist::internal {
namespace {

// Keeps a pass linear. What merges leaves the chain shorter for the nodes after it.
constexpr int kLongestChain = 16;

std::optional<Layout> LayoutOf(const Draft& draft, const Node* node) {
  if (node == nullptr || !(IsReshape(node) || node->op == "Transpose")) return std::nullopt;
  return NodeUse(*node, draft.inference(), draft.opset()).Rearrangement();
}

// Reshapes and transposes in a row.
struct Chain {
  std::string source;
  Layout layout;
  int transposes = 0;
  bool is_private = true;  // Nothing else reads what is between its ends.
};

// The chains that end with `last` and compose, longest first.
std::vector<Chain> ChainsTo(const Draft& draft, const Node& last) {
  std::vector<Chain> chains;
  Chain chain;
  for (const Node* node = &last; std::ssize(chains) < kLongestChain; node = draft.Producer(chain.source)) {
    std::optional<Layout> layout = LayoutOf(draft, node);
    if (layout) layout = layout->Then(chain.layout);
    if (!layout) break;
    chain = {node->inputs[0], *std::move(layout), chain.transposes + (node->op == "Transpose" ? 1 : 0),
             chain.is_private && (node == &last || draft.UseCount(node->outputs[0]) == 1)};
    chains.push_back(chain);
  }
  std::ranges::reverse(chains);
  return chains;
}

// The permutation by which a Transpose of `shape` is `layout`, if that cuts no axis.
std::optional<Ints> PermFor(const Shape& shape, const Layout& layout) {
  const std::optional<std::vector<CommonFactor>> factors = Refine(shape, layout.sizes());
  if (!factors) return std::nullopt;
  Ints perm;
  for (const int64_t from : layout.perm()) {
    for (const CommonFactor& factor : *factors) {
      if (factor.size != shape[factor.left]) return std::nullopt;
      if (factor.right == from) perm.push_back(factor.left);
    }
  }
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) perm.insert(perm.begin() + axis, axis);
  }
  return perm;
}

bool ReplaceByReshape(Draft& draft, const Node& last, const std::string& source) {
  const std::optional<std::string> result = Reshaped(draft, source, draft.shape(last.outputs[0]), &last);
  if (result) draft.Replace(last.outputs[0], *result);
  return result.has_value();
}

// Spares the Reshape before the Transpose if it can, or else the one after it.
bool ReplaceByOneTranspose(Draft& draft, const Node& last, const Chain& chain) {
  const Shape result = draft.shape(last.outputs[0]);
  Shape cut = chain.layout.sizes();
  Ints perm = chain.layout.perm();
  if (std::optional<Ints> direct = PermFor(draft.shape(chain.source), chain.layout)) {
    cut = draft.shape(chain.source);
    perm = *std::move(direct);
  } else if (const std::optional<Ints> back = PermFor(result, chain.layout.Inverse())) {
    cut = Permute(result, *back);
    perm = InversePerm(*back);
  }
  const std::optional<std::string> operand = Reshaped(draft, chain.source, cut);
  return operand && ReplaceByReshape(draft, last, Transposed(draft, *operand, perm));
}

}  // namespace

void MergeTransposes(Draft& draft) {
  draft.Sweep([&](const Node& node) { MergeTranspose(draft, node); });
}

void MergeReshapes(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    if (!IsReshape(&node)) return;
    const Node* inner = draft.Producer(node.inputs[0]);
    if (IsReshape(inner)) ReplaceByReshape(draft, node, inner->inputs[0]);
  });
}

void TurnTransposesIntoReshapes(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    if (node.op == "Transpose" && LayoutOf(draft, &node) == Layout()) ReplaceByReshape(draft, node, node.inputs[0]);
  });
}

void CancelChains(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    for (const Chain& chain : ChainsTo(draft, node)) {
      if (chain.transposes > 0 && chain.layout.is_identity() && ReplaceByReshape(draft, node, chain.source)) return;
    }
  });
}

void MergeChains(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    for (const Chain& chain : ChainsTo(draft, node)) {
      if (chain.transposes < 2 || !(chain.is_private || chain.layout.is_identity())) continue;
      if (chain.layout.is_identity() ? ReplaceByReshape(draft, node, chain.source)
                                     : ReplaceByOneTranspose(draft, node, chain)) {
        return;
      }
    }
  });
}

}  // namespace untwist::internal
