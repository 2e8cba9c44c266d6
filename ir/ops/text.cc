// Operators on strings and tokens, of which we know only the shapes.
#include <algorithm>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

absl::StatusOr<Values> InferRegexFullMatch(const Call& call) {
  return Values{{DataType::kBool, call.inputs[0]->shape}};
}

absl::StatusOr<Values> InferStringConcat(const Call& call) {
  ASSIGN_OR_RETURN(Value output, BroadcastInputs(call, DataType::kString));
  return Values{std::move(output)};
}

// The shape of input 0, with `size` along its last axis.
std::optional<Shape> EndingIn(const Call& call, const Dim& size) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (!shape || shape->empty()) return std::nullopt;
  shape->back() = size;
  return shape;
}

absl::StatusOr<Values> InferStringNormalizer(const Call& call) {
  return Values{{DataType::kString, EndingIn(call, Dim::Unknown())}};
}

absl::StatusOr<Values> InferStringSplit(const Call& call) {
  std::optional<Shape> parts = call.inputs[0]->shape;
  if (parts) parts->push_back(Dim::Unknown());
  return Listed<Value>(call.node, {{DataType::kString, parts}, {DataType::kInt64, call.inputs[0]->shape}});
}

absl::StatusOr<Values> InferTfIdfVectorizer(const Call& call) {
  const Ints indices = call.node.GetOr("ngram_indexes", Ints{});
  if (indices.empty()) return Invalid("attribute \"ngram_indexes\" is missing");
  return Values{{DataType::kFloat32, EndingIn(call, Dim(std::ranges::max(indices)) + 1)}};
}

constexpr Op kTextOps[] = {
    {"RegexFullMatch", InferRegexFullMatch},     {"StringConcat", InferStringConcat},
    {"StringNormalizer", InferStringNormalizer}, {"StringSplit", InferStringSplit},
    {"TfIdfVectorizer", InferTfIdfVectorizer},
};

}  // namespace

absl::Span<const Op> TextOps() { return kTextOps; }

}  // namespace untwist::internal
