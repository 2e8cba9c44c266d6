// Softmax, LogSoftmax and Hardmax. Before opset 13 they act on all axes from `axis` on, and since then on that alone.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int kNormalized = 1;  // The role of the axes acted on.
constexpr int kOneAxisSince = 13;

// The rank of the input must be known.
absl::StatusOr<Ints> ActedOn(const Call& call) {
  const auto rank = std::ssize(*call.inputs[0]->shape);
  const bool one = call.opset >= kOneAxisSince;
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", one ? -1 : 1), rank));
  return one ? Ints{axis} : AxesFrom(axis, rank);
}

absl::StatusOr<Values> InferSoftmax(const Call& call) {
  const Value& x = *call.inputs[0];
  // Before opset 11 the range of `axis` was not specified.
  if (x.shape && call.opset >= 11) RETURN_IF_ERROR(ActedOn(call).status());
  return Values{{x.type, x.shape}};
}

void LogSoftmax(absl::Span<double> lane) {
  const double largest = *std::max_element(lane.begin(), lane.end());
  double sum = 0;
  for (const double x : lane) sum += std::exp(x - largest);
  const double log_sum = std::log(sum);
  for (double& x : lane) x = x - largest - log_sum;
}

void Softmax(absl::Span<double> lane) {
  LogSoftmax(lane);
  for (double& x : lane) x = std::exp(x);
}

void Hardmax(absl::Span<double> lane) {
  double& largest = *std::max_element(lane.begin(), lane.end());
  std::fill(lane.begin(), lane.end(), 0);
  largest = 1;
}

template <void (*kChange)(absl::Span<double>)>
absl::StatusOr<Tensors> EvaluateAlong(const Call& call, const Values& /*outputs*/) {
  RETURN_IF_ERROR(RequireFloats(call));
  const absl::StatusOr<Ints> axes = ActedOn(call);
  if (!axes.ok()) return UndefinedResult();
  const Tensor& x = TensorAt(call, 0);
  bool defined = true;
  Tensor result = MapLanes(x, *axes, x.type(), [&](absl::Span<double> lane) {
    defined &= !HasNan(lane) && std::isfinite(*std::max_element(lane.begin(), lane.end()));
    kChange(lane);
  });
  if (!defined) return UndefinedResult();
  return Tensors{std::move(result)};
}

std::optional<Signature> DescribeAlong(const Call& call, Axis::Kind kind) {
  const Shape& shape = *call.inputs[0]->shape;
  const absl::StatusOr<Ints> axes = ActedOn(call);
  if (!axes.ok() || (kind == Axis::Kind::kFree ? Product(Permute(shape, *axes)) == 1 : axes->size() > 1)) return {};
  Signature signature{.node = Stripped(call.node, {"axis"}), .operands = {0}, .axes = BroadcastAxes({shape, shape})};
  for (const int64_t axis : *axes) signature.axes[axis] = {kind, kNormalized, {shape[axis], shape[axis]}};
  return signature;
}

std::optional<Signature> DescribeSoftmax(const Call& call, const Values& /*outputs*/) {
  return DescribeAlong(call, Axis::Kind::kFree);
}

// The first of equal elements wins, so their order matters.
std::optional<Signature> DescribeHardmax(const Call& call, const Values& /*outputs*/) {
  return DescribeAlong(call, Axis::Kind::kWhole);
}

std::vector<Spelling> SpellSoftmax(const Signature& signature, int64_t opset) {
  const Ints axes = AxesWithRole(signature.axes, kNormalized);
  if (opset >= kOneAxisSince ? axes.size() != 1 : !TrailingAxes(signature.axes, kNormalized)) return {};
  Spelling spelling = SpellPorts(signature);
  spelling.node.Set("axis", axes[0]);
  return Only(std::move(spelling));
}

constexpr Op kSoftmaxOps[] = {
    {"Softmax", InferSoftmax, EvaluateAlong<Softmax>, DescribeSoftmax, SpellSoftmax},
    {"LogSoftmax", InferSoftmax, EvaluateAlong<LogSoftmax>, DescribeSoftmax, SpellSoftmax},
    {"Hardmax", InferSoftmax, EvaluateAlong<Hardmax>, DescribeHardmax, SpellSoftmax},
};

}  // namespace

absl::Span<const Op> SoftmaxOps() { return kSoftmaxOps; }

}  // namespace untwist::internal
