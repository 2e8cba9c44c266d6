// Absorbs transposes into matrix products.
#include <algorithm>
#include <utility>

#include "bench/passes/greedy/edits.h"
#include "bench/passes/greedy/passes.h"

namespace untwist::internal {
namespace {

bool Flag(const Node& gemm, absl::string_view name) { return gemm.GetOr<int64_t>(name, 0) != 0; }

// The permutation that swaps the last two of `rank` axes, which must be at least 2.
Ints SwapOf(size_t rank) {
  Ints perm = Iota(static_cast<int64_t>(rank));
  std::swap(perm[rank - 2], perm[rank - 1]);
  return perm;
}

bool IsSwap(const Draft& draft, const Node* node) {
  const std::optional<Ints> perm = PermOf(draft, node);
  return perm && perm->size() >= 2 && *perm == SwapOf(perm->size());
}

void MergeIntoWeight(Draft& draft, const Node& node) {
  if (node.op != "MatMul" && (node.op != "Gemm" || Flag(node, "transA"))) return;
  const Node* flatten = draft.Producer(node.inputs[0]);
  const Node* transpose = IsReshape(flatten) ? draft.Producer(flatten->inputs[0]) : nullptr;
  const std::optional<Ints> perm = PermOf(draft, transpose);
  const std::optional<Tensor> weight = draft.Stored(node.inputs[1]);
  if (!perm || perm->empty() || perm->front() != 0 || !weight || weight->rank() != 2) return;
  Shape rows = draft.shape(transpose->outputs[0]);
  const Shape flat = draft.shape(node.inputs[0]);
  if (flat.size() != 2 || flat[0] != rows[0] || !ToInts(absl::MakeSpan(rows).subspan(1))) return;
  const std::optional<std::string> x = Reshaped(draft, transpose->inputs[0], flat);
  if (!x) return;

  // The weight's columns take the place of the batch.
  const bool is_flipped = Flag(node, "transB");
  rows[0] = weight->dims()[is_flipped ? 0 : 1];
  Tensor permuted = is_flipped ? *weight : Layout::Transposing(ToShape(weight->dims()), {1, 0}).Apply(*weight);
  permuted = Layout::Transposing(rows, InversePerm(*perm)).Apply(permuted);
  if (!is_flipped) permuted = Layout::Transposing({rows[0], flat[1]}, {1, 0}).Apply(permuted);
  Node merged = node;
  merged.inputs[0] = *x;
  merged.inputs[1] = draft.Store(std::move(permuted));
  ReplaceByNode(draft, node.outputs[0], std::move(merged));
}

void SwapOperands(Draft& draft, const Node& node) {
  const Node* product = IsSwap(draft, &node) ? SoleProducer(draft, node.inputs[0], "MatMul") : &node;
  if (product == nullptr || product->op != "MatMul") return;
  int swaps = product == &node ? 0 : 1;
  for (const std::string& name : product->inputs) {
    const bool is_swap = IsSwap(draft, draft.Producer(name));
    if (!is_swap && !(IsWeight(draft, name) && draft.shape(name).size() >= 2)) return;
    swaps += is_swap ? 1 : 0;
  }
  if (swaps < 2) return;
  const Shape stack = draft.shape(product->inputs[0]);
  const auto is_positive = [&](const Dim& size) { return draft.inference().facts.IsPositive(size); };
  if (IsWeight(draft, product->inputs[1]) && !std::all_of(stack.begin(), stack.end() - 2, is_positive)) return;
  const auto swapped = [&](const std::string& name) {
    return Transposed(draft, name, SwapOf(draft.shape(name).size()));
  };
  const Value result = draft.value(product->outputs[0]);
  const std::string flipped = draft.Add({"MatMul", {swapped(product->inputs[1]), swapped(product->inputs[0])}},
                                        result.type, Permute(*result.shape, SwapOf(result.shape->size())));
  draft.Replace(node.outputs[0], product == &node ? swapped(flipped) : flipped);
}

// `node` as a Gemm, if it is a product of two matrices.
std::optional<Node> AsGemm(const Draft& draft, const Node* node) {
  if (node == nullptr || (node->op != "Gemm" && node->op != "MatMul")) return std::nullopt;
  if (node->op == "Gemm") return *node;
  // Before opset 11, a Gemm needs a bias.
  const bool fits = draft.opset() >= 11 && IsFloat(draft.value(node->outputs[0]).type) &&
                    draft.shape(node->inputs[0]).size() == 2 && draft.shape(node->inputs[1]).size() == 2;
  return fits ? std::optional(Node{"Gemm", node->inputs}) : std::nullopt;
}

void SetFlags(Node& gemm, bool left, bool right) {
  gemm.Set("transA", int64_t{left});
  gemm.Set("transB", int64_t{right});
}

void FoldOperandTransposes(Draft& draft, const Node& node) {
  std::optional<Node> gemm = AsGemm(draft, &node);
  if (!gemm) return;
  const auto unwrap = [&](std::string& name) {
    const bool is_swap = IsSwap(draft, draft.Producer(name));
    if (is_swap) name = draft.Producer(name)->inputs[0];
    return is_swap;
  };
  const bool left = unwrap(gemm->inputs[0]);
  const bool right = unwrap(gemm->inputs[1]);
  SetFlags(*gemm, Flag(node, "transA") != left, Flag(node, "transB") != right);
  if (left || right) ReplaceByNode(draft, node.outputs[0], *std::move(gemm));
}

void FoldResultTranspose(Draft& draft, const Node& node) {
  if (!IsSwap(draft, &node) || draft.UseCount(node.inputs[0]) != 1) return;
  std::optional<Node> gemm = AsGemm(draft, draft.Producer(node.inputs[0]));
  if (!gemm || gemm->inputs.size() > 2) return;
  std::swap(gemm->inputs[0], gemm->inputs[1]);
  SetFlags(*gemm, !Flag(*gemm, "transB"), !Flag(*gemm, "transA"));
  ReplaceByNode(draft, node.outputs[0], *std::move(gemm));
}

}  // namespace

void MergeTransposesIntoWeights(Draft& draft) {
  draft.Sweep([&](const Node& node) { MergeIntoWeight(draft, node); });
}

void SwapMatMulOperands(Draft& draft) {
  draft.Sweep([&](const Node& node) { SwapOperands(draft, node); });
}

void FoldTransposesIntoGemm(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    FoldOperandTransposes(draft, node);
    FoldResultTranspose(draft, node);
  });
}

}  // namespace untwist::internal
