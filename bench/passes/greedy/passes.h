// The greedy passes from which every pipeline is built. Each is one sweep, and none looks at a cost.
#pragma once

#include <vector>

#include "absl/strings/string_view.h"
#include "bench/passes/greedy/draft.h"

namespace untwist::internal {

// ---- tidy.cc

// Drops an Identity, a Cast to the same type, a Slice of everything, and their like.
void DropNoOps(Draft& draft);

// Makes constants of the sizes and the Reshape targets that can be, and computes each other list of sizes once.
void FoldShapes(Draft& draft);

// Common subexpressions, equal constants among them.
void MergeDuplicates(Draft& draft);

// ---- fold.cc

// Neither folds what would grow the file by more than a few hundred bytes for each node saved, nor a DequantizeLinear.
void FoldConstants(Draft& draft);
void FoldTransposedConstants(Draft& draft);

// ---- merge.cc

// Of two in a row makes one, or none.
void MergeTransposes(Draft& draft);
void MergeReshapes(Draft& draft);

// For a Transpose that moves only axes of size 1.
void TurnTransposesIntoReshapes(Draft& draft);

// A chain of reshapes and transposes that moves no element becomes one Reshape, or none.
void CancelChains(Draft& draft);

// A chain of reshapes and several transposes gets one Transpose. A transform to a packed layout is such a chain.
void MergeChains(Draft& draft);

// ---- move.cc

// What a rearrangement may pass.
struct Passage {
  // Names of operators, "elementwise" and "reduction".
  std::vector<absl::string_view> operators;

  // What the other operands may be. Each kind includes those before it.
  enum class Others { kScalars, kAlike, kConstants, kLoneDraws, kAnything };
  Others others = Others::kScalars;

  // Whether a rearrangement moves only if it can pass all its users.
  bool needs_all_users = false;
};

// Moves transposes toward the outputs as far as they go, and merges those that meet.
void SinkTransposes(Draft& draft, const Passage& passage);

// Likewise reshapes, through elementwise operators.
void SinkReshapes(Draft& draft, const Passage& passage);

// Moves a Transpose above an operator whose result has no other kind of user, onto all its operands.
void HoistTransposes(Draft& draft, const std::vector<absl::string_view>& operators);

// ---- arithmetic.cc

// Drops x + 0 and x * 1, and fuses chains of arithmetic with constants, and of Clips.
void SimplifyArithmetic(Draft& draft);

// Folds a scale for each channel into the Conv before or after it, across a Relu too, and a shift into the Conv before.
// It leaves the half of a Gelu, without which ONNX Runtime would not fuse that.
void FoldScalesIntoConv(Draft& draft);

// Moves a Relu below a MaxPool, and below a Concat of nothing but Relus. One that follows a Conv stays, since runtimes
// fuse the two.
void SinkRelus(Draft& draft);

// ---- products.cc

// matmul(flatten(transpose(x)), w) = matmul(flatten(x), w'), where w' is the constant w with its rows permuted.
void MergeTransposesIntoWeights(Draft& draft);

// matmul(a', b') = matmul(b, a)' and matmul(a, b)' = matmul(b', a'), where no transpose is left on an operand. No
// weight moves to the left of a stack that may be empty, on which ONNX Runtime would fail.
void SwapMatMulOperands(Draft& draft);

// Turns the transposes around a product of two matrices into the flags of a Gemm.
void FoldTransposesIntoGemm(Draft& draft);

}  // namespace untwist::internal
