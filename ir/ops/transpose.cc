// Operators that permute elements: Transpose, DepthToSpace and SpaceToDepth.
#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

// An operator as a reshape to `cut`, a transpose by `perm`, and a reshape to `result`.
struct BlockPlan {
  Shape cut;
  Ints perm;
  Shape result;
};

using Planner = absl::StatusOr<BlockPlan> (*)(const Node& node, const Shape& input);

absl::StatusOr<BlockPlan> PlanTranspose(const Node& node, const Shape& input) {
  Ints perm = Iota(std::ssize(input));
  std::reverse(perm.begin(), perm.end());
  if (const Ints* given = node.Get<Ints>("perm")) {
    if (given->size() != input.size()) {
      return Invalid("perm [", absl::StrJoin(*given, ","), "] does not fit rank ", input.size());
    }
    ASSIGN_OR_RETURN(perm, NormalizeAxes(*given, input.size(), "perm"));
  }
  return BlockPlan{input, perm, Permute(input, perm)};
}

absl::StatusOr<Dim> BlockSize(const Node& node, const Shape& input) {
  const auto block = node.GetOr<int64_t>("blocksize", 0);
  if (block < 1) return Invalid("blocksize must be positive");
  if (input.size() != 4) return Invalid("the input has rank ", input.size(), ", not 4");
  return Dim(block);
}

absl::StatusOr<Dim> DivideByBlock(const Dim& size, const Dim& block) {
  if (size.is_constant() && !ExactDiv(size, block)) {
    return Invalid("size ", size.constant(), " is no multiple of ", block.ToString());
  }
  return FloorDiv(size, block);
}

absl::StatusOr<BlockPlan> PlanDepthToSpace(const Node& node, const Shape& input) {
  ASSIGN_OR_RETURN(const Dim block, BlockSize(node, input));
  ASSIGN_OR_RETURN(const Dim depth, DivideByBlock(input[1], block * block));
  const Shape result = {input[0], depth, input[2] * block, input[3] * block};
  if (node.GetOr<std::string>("mode", "DCR") == "CRD") {
    return BlockPlan{{input[0], depth, block, block, input[2], input[3]}, {0, 1, 4, 2, 5, 3}, result};
  }
  return BlockPlan{{input[0], block, block, depth, input[2], input[3]}, {0, 3, 4, 1, 5, 2}, result};
}

absl::StatusOr<BlockPlan> PlanSpaceToDepth(const Node& node, const Shape& input) {
  ASSIGN_OR_RETURN(const Dim block, BlockSize(node, input));
  ASSIGN_OR_RETURN(const Dim height, DivideByBlock(input[2], block));
  ASSIGN_OR_RETURN(const Dim width, DivideByBlock(input[3], block));
  const bool channels_first = node.GetOr<std::string>("mode", "DCR") == "CRD";
  return BlockPlan{{input[0], input[1], height, block, width, block},
                   channels_first ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4},
                   {input[0], input[1] * block * block, height, width}};
}

// `rank` stands in for the input's where that is unknown.
absl::StatusOr<Values> InferPlanned(const Call& call, Planner planner, size_t rank) {
  ASSIGN_OR_RETURN(BlockPlan plan, planner(call.node, call.inputs[0]->shape.value_or(UnknownShape(rank))));
  return Moved(call, std::move(plan.result));
}

absl::StatusOr<Values> InferTranspose(const Call& call) {
  const Ints* perm = call.node.Get<Ints>("perm");
  if (perm == nullptr && !call.inputs[0]->shape) return Moved(call, std::nullopt);
  return InferPlanned(call, PlanTranspose, perm != nullptr ? perm->size() : 0);
}

template <Planner kPlanner>
absl::StatusOr<Values> InferBlocks(const Call& call) {
  const auto mode = call.node.GetOr<std::string>("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") return Unsupported("mode ", Quoted(mode));
  return InferPlanned(call, kPlanner, 4);
}

template <Planner kPlanner>
absl::StatusOr<Tensors> EvaluatePlanned(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(const BlockPlan plan, kPlanner(call.node, *call.inputs[0]->shape));
  const Tensor permuted = Layout::Transposing(plan.cut, plan.perm).Apply(*call.inputs[0]->tensor);
  return Tensors{permuted.Reshaped(StaticDims(outputs[0]))};
}

template <Planner kPlanner>
std::optional<Layout> RearrangePlanned(const Call& call, const Value& output) {
  const Shape& input = *call.inputs[0]->shape;
  const absl::StatusOr<BlockPlan> plan = kPlanner(call.node, input);
  const Dim count = Product(input);
  if (!plan.ok() || !Same(count, Product(plan->cut)) || !Same(count, Product(*output.shape))) return std::nullopt;
  return Layout::Transposing(plan->cut, plan->perm);
}

template <auto kInfer, Planner kPlanner>
constexpr Op Permuting(const char* name) {
  return {.name = name,
          .infer = WithContents<kInfer, EvaluatePlanned<kPlanner>>,
          .evaluate = EvaluatePlanned<kPlanner>,
          .rearrange = RearrangePlanned<kPlanner>};
}

}  // namespace

absl::Span<const Op> TransposeOps() {
  static constexpr Op kOps[] = {
      Permuting<InferTranspose, PlanTranspose>("Transpose"),
      Permuting<InferBlocks<PlanDepthToSpace>, PlanDepthToSpace>("DepthToSpace"),
      Permuting<InferBlocks<PlanSpaceToDepth>, PlanSpaceToDepth>("SpaceToDepth"),
  };
  return kOps;
}

}  // namespace untwist::internal
