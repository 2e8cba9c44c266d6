#include "extract/choose/rearrange.h"

#include <algorithm>
#include <utility>

#include "ir/ops/op.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int kAllowZeroSince = 14;
constexpr int kLargestBlock = 8;

Spelling Unary(const char* op, const Shape& from, const Shape& to) { return {{op}, {Spelling::Port{0}}, {from, to}}; }

Spelling Reshape(const Shape& from, const Shape& to, std::vector<Dim> target) {
  Spelling reshape = Unary("Reshape", from, to);
  reshape.operands.emplace_back(std::move(target));
  return reshape;
}

// The axes of `longer` that `shorter` lacks, if they are all of size 1.
std::optional<std::vector<Dim>> ExtraOnes(const Shape& shorter, const Shape& longer) {
  std::vector<Dim> axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && shorter[matched] == longer[axis]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.emplace_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

// A Squeeze, Unsqueeze or Flatten, which need no sizes.
std::optional<Spelling> WithoutTarget(const Shape& from, const Shape& to, int64_t opset) {
  const bool grows = to.size() > from.size();
  if (std::optional<std::vector<Dim>> axes = grows ? ExtraOnes(from, to) : ExtraOnes(to, from)) {
    Spelling spelling = Unary(grows ? "Unsqueeze" : "Squeeze", from, to);
    ListOperand{"axes"}.Spell(*std::move(axes), opset, spelling);
    return spelling;
  }
  for (size_t axis = 0; to.size() == 2 && opset >= 9 && axis < from.size(); ++axis) {
    if (Product(absl::MakeSpan(from).first(axis)) != to[0]) continue;
    Spelling spelling = Unary("Flatten", from, to);
    spelling.node.Set("axis", static_cast<int64_t>(axis));
    return spelling;
  }
  return std::nullopt;
}

Ints AxesWhere(const Shape& shape, bool is_one) {
  Ints axes = Iota(std::ssize(shape));
  std::erase_if(axes, [&](int64_t axis) { return (shape[axis] == 1) != is_one; });
  return axes;
}

Spelling Transpose(const Shape& from, Ints perm) {
  Spelling transpose = Unary("Transpose", from, Permute(from, perm));
  transpose.node.Set("perm", std::move(perm));
  return transpose;
}

}  // namespace

std::optional<Spelling> SpellReshape(const Shape& from, const Shape& to, const Facts& facts, int64_t opset,
                                     const Target& target) {
  const auto is_positive = [&](const Dim& dim) { return facts.IsPositive(dim); };
  const auto is_copied = [&](size_t axis) { return axis < from.size() && from[axis] == to[axis]; };
  // A -1 cannot be told beside a size of 0.
  const auto can_infer = [&](size_t axis) {
    return std::ranges::count_if(to, is_positive) - is_positive(to[axis]) + 1 == std::ssize(to);
  };

  std::vector<Dim> sizes = to;
  std::vector<size_t> open;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis].is_constant() && to[axis] != 0) continue;
    sizes[axis] = is_copied(axis) ? 0 : -1;
    if (!is_copied(axis)) open.push_back(axis);
  }
  const bool is_constant = open.empty() || (open.size() == 1 && can_infer(open[0]));
  if (!is_constant || !target.Allows("Reshape")) {
    std::optional<Spelling> spelling = WithoutTarget(from, to, opset);
    if (spelling && target.Allows(spelling->node.op)) return spelling;
  }
  if (is_constant) return Reshape(from, to, std::move(sizes));

  // The target is computed. Where it names every size, all who want this shape can share it.
  sizes = to;
  const bool has_no_zero = std::ranges::all_of(open, [&](size_t axis) { return is_positive(to[axis]); });
  if (!has_no_zero && opset < kAllowZeroSince) {
    // A 0 would be read as a copy, so the size that can be one is left to be inferred.
    const auto axis = std::ranges::find_if_not(open, [&](size_t axis) { return is_positive(to[axis]); });
    if (!can_infer(*axis)) return std::nullopt;
    sizes[*axis] = -1;
    return Reshape(from, to, std::move(sizes));
  }
  const auto is_compound = [&](size_t axis) {
    return is_positive(to[axis]) && to[axis] != Dim::Of({1, {to[axis].terms()[0].atoms[0]}}) && can_infer(axis);
  };
  if (const auto axis = std::ranges::find_if(open, is_compound); axis != open.end()) sizes[*axis] = -1;
  Spelling reshape = Reshape(from, to, std::move(sizes));
  // Even where no size can be 0, since what proves that may be gone from the result.
  if (opset >= kAllowZeroSince) reshape.node.Set("allowzero", int64_t{1});
  return reshape;
}

std::optional<Spelling> SpellTranspose(const Layout& layout, const Shape& from, const Shape* to) {
  const std::optional<std::vector<CommonFactor>> factors = Refine(from, layout.sizes());
  const Ints ones = AxesWhere(from, true);
  if (!factors || factors->size() + ones.size() != from.size()) return std::nullopt;
  Ints perm;
  for (const int64_t source : layout.perm()) {
    for (const CommonFactor& factor : *factors) {
      if (factor.right == source) perm.push_back(factor.left);
    }
  }
  const Ints places = to != nullptr ? AxesWhere(*to, true) : ones;
  if (places.size() != ones.size() || (to != nullptr && to->size() != from.size())) return std::nullopt;
  for (size_t i = 0; i < ones.size(); ++i) perm.insert(perm.begin() + places[i], ones[i]);
  if (to != nullptr && Permute(from, perm) != *to) return std::nullopt;
  return Transpose(from, std::move(perm));
}

Spelling InverseTranspose(const Spelling& transpose) {
  return Transpose(transpose.shapes[1], InversePerm(*transpose.node.Get<Ints>("perm")));
}

std::optional<Spelling> SpellBlockShuffle(const Layout& layout, DataType type, const Shape& from, int64_t opset) {
  // Runtimes have these for few types.
  if (from.size() != 4 || layout.rank() < 4 || type != DataType::kFloat32) return std::nullopt;
  const Value operand = {type, from};
  const Value* const inputs[] = {&operand};
  Node crd = {"DepthToSpace", {"x"}, {"y"}};
  crd.Set("mode", std::string("CRD"));
  for (Node node : {Node{"DepthToSpace", {"x"}, {"y"}}, crd, Node{"SpaceToDepth", {"x"}, {"y"}}}) {
    for (int64_t block = 2; block <= kLargestBlock; ++block) {
      node.Set("blocksize", block);
      const Op* op = FindOp(node, opset);
      const Call call = {node, opset, inputs};
      const absl::StatusOr<Values> results = op != nullptr ? op->infer(call) : Unsupported();
      if (!results.ok() || Product(*results->front().shape) != Product(from)) continue;
      if (op->rearrange(call, results->front()) != layout) continue;
      node.inputs.clear();
      return Spelling{node, {Spelling::Port{0}}, {from, *results->front().shape}};
    }
  }
  return std::nullopt;
}

}  // namespace untwist::internal
