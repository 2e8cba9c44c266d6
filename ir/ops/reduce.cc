// Reductions, ArgMax and ArgMin.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int kReduced = 1;  // The role of a reduced axis.

using Lane = absl::Span<const double>;

// An operator, as a function of one lane.
struct Reduction {
  const char* name;
  double (*real)(Lane lane);

  // For integers: the result for a lane is `step` applied to each element in turn, beginning with `start`.
  Wide (*step)(Wide total, Wide x) = nullptr;
  Wide (*start)(DataType type) = [](DataType /*type*/) { return Wide{0}; };
};

double SumOf(Lane lane, absl::FunctionRef<double(double)> term) {
  return std::accumulate(lane.begin(), lane.end(), 0.0, [&](double sum, double x) { return sum + term(x); });
}

double Sum(Lane lane) { return std::accumulate(lane.begin(), lane.end(), 0.0); }
double SumOfSquares(Lane lane) { return std::inner_product(lane.begin(), lane.end(), lane.begin(), 0.0); }
double SumOfMagnitudes(Lane lane) {
  return SumOf(lane, [](double x) { return std::abs(x); });
}
double Multiplied(Lane lane) { return std::accumulate(lane.begin(), lane.end(), 1.0, std::multiplies<>()); }

double Largest(Lane lane) {
  return lane.empty() ? -std::numeric_limits<double>::infinity() : *std::max_element(lane.begin(), lane.end());
}

double Smallest(Lane lane) {
  return lane.empty() ? std::numeric_limits<double>::infinity() : *std::min_element(lane.begin(), lane.end());
}

double LogSumExp(Lane lane) {
  const double largest = Largest(lane);
  const double shift = std::isfinite(largest) ? largest : 0;
  return shift + std::log(SumOf(lane, [&](double x) { return std::exp(x - shift); }));
}

constexpr Reduction kReductions[] = {
    {"ReduceSum", Sum, [](Wide total, Wide x) { return total + x; }},
    {"ReduceProd", Multiplied, WrappingProduct, [](DataType /*type*/) { return Wide{1}; }},
    {"ReduceMax", Largest, [](Wide total, Wide x) { return std::max(total, x); }, LowestOf},
    {"ReduceMin", Smallest, [](Wide total, Wide x) { return std::min(total, x); }, HighestOf},
    {"ReduceL1", SumOfMagnitudes, [](Wide total, Wide x) { return total + std::max(x, -x); }},
    {"ReduceSumSquare", SumOfSquares, [](Wide total, Wide x) { return total + WrappingProduct(x, x); }},
    {"ReduceMean", [](Lane lane) { return Sum(lane) / static_cast<double>(lane.size()); }},
    {"ReduceL2", [](Lane lane) { return std::sqrt(SumOfSquares(lane)); }},
    {"ReduceLogSum", [](Lane lane) { return std::log(Sum(lane)); }},
    {"ReduceLogSumExp", LogSumExp},
};

const Reduction& ReductionRowOf(const Node& node) {
  return *std::find_if(std::begin(kReductions), std::end(kReductions),
                       [&](const Reduction& row) { return node.op == row.name; });
}

bool IsArg(const Node& node) { return node.op == "ArgMax" || node.op == "ArgMin"; }
bool KeepsDims(const Node& node) { return node.GetOr<int64_t>("keepdims", 1) != 0; }
constexpr ListOperand kReducedAxes = {"axes"};

// The axes that the node reduces in an input of known rank. Nothing if they are not constant.
absl::StatusOr<std::optional<Ints>> ReducedAxes(const Call& call) {
  const size_t rank = call.inputs[0]->shape->size();
  // ONNX Runtime reduces a scalar whatever the axes.
  if (rank == 0 && !IsArg(call.node)) return std::optional(Ints{});
  std::optional<Ints> axes = IsArg(call.node)             ? Ints{call.node.GetOr<int64_t>("axis", 0)}
                             : kReducedAxes.IsGiven(call) ? kReducedAxes.Constants(call)
                                                          : Ints{};
  if (!axes) return axes;
  if (axes->empty() && call.node.GetOr<int64_t>("noop_with_empty_axes", 0) == 0) return std::optional(Iota(rank));
  for (int64_t& axis : *axes) {
    ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, rank));
  }
  // ONNX Runtime allows repeats.
  std::sort(axes->begin(), axes->end());
  axes->erase(std::unique(axes->begin(), axes->end()), axes->end());
  return axes;
}

// `axes` are sorted.
Shape ReducedShape(Shape shape, const Ints& axes, bool keep_dims) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    shape[*axis] = 1;
    if (!keep_dims) shape.erase(shape.begin() + *axis);
  }
  return shape;
}

absl::StatusOr<Value> Reduced(const Call& call, DataType type) {
  const std::optional<Shape>& shape = call.inputs[0]->shape;
  if (!shape) return Value{type};
  ASSIGN_OR_RETURN(const std::optional<Ints> axes, ReducedAxes(call));
  if (axes) return Value{type, ReducedShape(*shape, *axes, KeepsDims(call.node))};
  return KeepsDims(call.node) ? Value{type, UnknownShape(shape->size())} : Value{type};
}

absl::StatusOr<Values> InferReduce(const Call& call) {
  ASSIGN_OR_RETURN(Value output, Reduced(call, call.inputs[0]->type));
  const std::optional<std::vector<Dim>> contents = ContentsOf(*call.inputs[0]);
  // SetContents ignores these unless the result has one element.
  if (contents && call.node.op == "ReduceProd") SetContents(output, {Product(*contents)});
  if (contents && call.node.op == "ReduceSum") {
    SetContents(output, {std::accumulate(contents->begin(), contents->end(), Dim(0))});
  }
  return Values{std::move(output)};
}

absl::StatusOr<Values> InferArg(const Call& call) {
  ASSIGN_OR_RETURN(Value output, Reduced(call, DataType::kInt64));
  return Values{std::move(output)};
}

absl::StatusOr<Tensor> ReducedLanes(const Call& call) {
  const Tensor& x = TensorAt(call, 0);
  if (!IsReal(x.type())) return UnsupportedType(x.type());
  ASSIGN_OR_RETURN(const std::optional<Ints> axes, ReducedAxes(call));
  if (!axes) return Unsupported("the axes are no list of integers");
  return ToLanes(x, *axes);
}

// Whether runtimes disagree on a lane of floats. Against a NaN, the winner depends on the order of the comparisons.
bool IsDisputed(const Node& node, Lane lane) {
  if (node.op == "ReduceMax" || node.op == "ReduceMin") return HasNan(lane);
  if (node.op == "ReduceLogSumExp") return Largest(lane) == std::numeric_limits<double>::infinity();
  return node.op == "ReduceMean" && lane.empty();
}

absl::StatusOr<Tensors> EvaluateReduce(const Call& call, const Values& outputs) {
  const Reduction& row = ReductionRowOf(call.node);
  ASSIGN_OR_RETURN(const Tensor lanes, ReducedLanes(call));
  const int64_t length = lanes.dims()[1];
  if (!IsFloat(lanes.type())) {
    if (row.step == nullptr) return UnsupportedType(lanes.type());
    if (length == 0 && (call.node.op == "ReduceMax" || call.node.op == "ReduceMin")) return UndefinedResult();
    const std::vector<Wide> values = ToWide(lanes);
    std::vector<Wide> totals(lanes.dims()[0], row.start(lanes.type()));
    for (int64_t i = 0; i < lanes.size(); ++i) totals[i / length] = row.step(totals[i / length], values[i]);
    return Tensors{FromWide(lanes.type(), StaticDims(outputs[0]), totals)};
  }
  const std::vector<double> values = lanes.To<double>();
  std::vector<double> totals(lanes.dims()[0]);
  for (size_t i = 0; i < totals.size(); ++i) {
    const Lane lane = Lane(values).subspan(i * length, length);
    if (IsDisputed(call.node, lane)) return UndefinedResult();
    totals[i] = row.real(lane);
  }
  return Tensors{Tensor::From(lanes.type(), StaticDims(outputs[0]), totals)};
}

// The position of the largest or smallest of each `length` of `values`.
template <typename T>
Ints Winners(const std::vector<T>& values, int64_t length, const Node& node) {
  const bool largest = node.op == "ArgMax";
  const bool last = node.GetOr<int64_t>("select_last_index", 0) != 0;
  Ints winners(values.size() / length);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    int64_t& winner = winners[i / length];
    const T& best = values[i - i % length + winner];
    if (values[i] == best ? last : (values[i] > best) == largest) winner = i % length;
  }
  return winners;
}

absl::StatusOr<Tensors> EvaluateArg(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(const Tensor lanes, ReducedLanes(call));
  const int64_t length = lanes.dims()[1];
  const std::vector<double> reals = lanes.To<double>();
  if (length == 0 || HasNan(reals)) return UndefinedResult();
  const Ints winners =
      IsFloat(lanes.type()) ? Winners(reals, length, call.node) : Winners(ToWide(lanes), length, call.node);
  return Tensors{Tensor::From(DataType::kInt64, StaticDims(outputs[0]), winners)};
}

std::optional<Signature> DescribeReduction(const Call& call, const Values& /*outputs*/) {
  const absl::StatusOr<std::optional<Ints>> axes = ReducedAxes(call);
  if (!axes.ok() || !*axes) return std::nullopt;
  const Shape& shape = *call.inputs[0]->shape;
  // Nothing would be left of these axes in the normal form.
  if (!IsArg(call.node) && Product(Permute(shape, **axes)) == 1) return std::nullopt;
  Signature signature{.node = Stripped(call.node, {"axis", "axes", "keepdims", "noop_with_empty_axes"}),
                      .operands = {0},
                      .axes = BroadcastAxes({shape, shape})};
  for (const int64_t axis : **axes) {
    signature.axes[axis] = {IsArg(call.node) ? Axis::Kind::kWhole : Axis::Kind::kFree, kReduced, {shape[axis], 1}};
  }
  return signature;
}

std::vector<Spelling> SpellReduction(const Signature& signature, int64_t opset) {
  const Ints axes = AxesWithRole(signature.axes, kReduced);
  if (axes.empty()) return {};
  std::vector<Spelling> spellings;
  for (const int64_t keep_dims : {1, 0}) {
    Spelling& spelling = spellings.emplace_back(SpellPorts(signature));
    if (IsArg(signature.node)) {
      spelling.node.Set("axis", axes[0]);
    } else {
      kReducedAxes.Spell(ToShape(axes), opset, spelling);
    }
    spelling.node.Set("keepdims", keep_dims);
    spelling.shapes[1] = ReducedShape(spelling.shapes[0], axes, keep_dims != 0);
  }
  return spellings;
}

}  // namespace

absl::Span<const Op> ReduceOps() {
  static constexpr auto kOps = [] {
    std::array<Op, std::size(kReductions) + 2> ops = {
        {{"ArgMax", InferArg, EvaluateArg, DescribeReduction, SpellReduction},
         {"ArgMin", InferArg, EvaluateArg, DescribeReduction, SpellReduction}}};
    for (size_t i = 0; i < std::size(kReductions); ++i) {
      ops[i + 2] = {kReductions[i].name, InferReduce, EvaluateReduce, DescribeReduction, SpellReduction};
    }
    return ops;
  }();
  return kOps;
}

}  // namespace untwist::internal
