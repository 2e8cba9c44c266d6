#include "rules/algebra/affine.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/status.h"
#include "rules/language/build.h"

namespace untwist::internal {
namespace {

// Larger constants are not worth computing on the chance that they fuse.
constexpr int64_t kMostElements = 1 << 20;

struct Range {
  double least_scale;
  double most_scale;
  double most_shift;
};

// float64 keeps to the scales of float32, so that a product of two cannot leave the range of a double.
std::optional<Range> TameRange(DataType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (type) {
    case DataType::kFloat16:
      return Range{0x1p-14, 0x1p15, 0x1p7};
    case DataType::kFloat32:
      return Range{0x1p-126, 0x1p127, 0x1p20};
    case DataType::kFloat64:
      return Range{0x1p-126, 0x1p127, 0x1p49};
    case DataType::kInt32:
    case DataType::kInt64:
      return Range{0, kInfinity, kInfinity};  // Wrapping arithmetic is a ring.
    default:
      return std::nullopt;
  }
}

bool IsWithin(const std::optional<Tensor>& values, double least, double most) {
  return !values || std::ranges::all_of(values->To<double>(), [&](double value) {
    return value == 0 || (std::abs(value) >= least && std::abs(value) <= most);
  });
}

Tensor Convert(const Tensor& tensor, DataType type) {
  return IsFloat(type) ? Tensor::From(type, tensor.dims(), tensor.To<double>())
                       : Tensor::From(type, tensor.dims(), tensor.To<int64_t>());
}

Tensor Compute(const char* op, const Tensor& a, const Tensor& b) {
  const absl::StatusOr<Tensors> result = Evaluate({op, {"a", "b"}, {"y"}}, kNewestOpset, {&a, &b});
  UNTWIST_CHECK(result.ok());
  return result->front();
}

// `op` of those that are present.
std::optional<Tensor> Combine(const char* op, const std::optional<Tensor>& a, const std::optional<Tensor>& b) {
  if (a && b) return Compute(op, *a, *b);
  return a ? a : b;
}

// `affine` over finer extents; `side` says which of its own each factor is part of.
Affine Refined(Affine affine, const std::vector<CommonFactor>& factors, int CommonFactor::*side) {
  for (std::optional<Tensor>* constant : {&affine.scale, &affine.shift}) {
    if (!*constant) continue;
    Ints dims;
    for (const CommonFactor& factor : factors) {
      dims.push_back((*constant)->dims()[factor.*side] == 1 ? 1 : factor.size.constant());
    }
    *constant = (*constant)->Reshaped(dims);
  }
  affine.extents.clear();
  for (const CommonFactor& factor : factors) affine.extents.push_back(factor.size);
  return affine;
}

// Elements in the broadcast of all the constants of two affines with the same extents.
double JointSize(const Affine& a, const Affine& b) {
  double size = 1;
  for (size_t axis = 0; axis < a.extents.size(); ++axis) {
    int64_t extent = 1;
    for (const std::optional<Tensor>* constant : {&a.scale, &a.shift, &b.scale, &b.shift}) {
      if (*constant) extent = std::max(extent, (*constant)->dims()[axis]);
    }
    size *= static_cast<double>(extent);
  }
  return size;
}

Id AddStep(TensorEGraph& egraph, const char* op, Id x, const Affine& affine, const Tensor& constant, int span) {
  const Shaped operand = Shaped::Of(Convert(constant, affine.type));
  Described step = Describe(egraph, {{op}, {{x, affine.extents}, operand}}).value();
  return egraph.AddSite(std::move(step.operation), {x, egraph.AddConstant(*operand.literal)}, span).results[0];
}

std::optional<std::vector<double>> PerChannel(const Affine& affine, const Tensor& constant, const Channels& channels) {
  if (channels.count > kMostChannels) return std::nullopt;
  if (constant.size() == 1) return std::vector(channels.count, constant.To<double>()[0]);
  const std::optional<std::vector<CommonFactor>> factors =
      Refine(affine.extents, {channels.outer, channels.count, channels.inner});
  if (!factors) return std::nullopt;
  Ints dims;
  Ints strides;
  int64_t stride = constant.size();
  for (const CommonFactor& factor : *factors) {
    const bool varies = constant.dims()[factor.left] != 1;
    if (factor.right != 1 && varies) return std::nullopt;
    if (factor.right != 1) continue;
    dims.push_back(factor.size.constant());
    strides.push_back(varies ? stride /= dims.back() : 0);
  }
  return constant.Strided(dims, strides).To<double>();
}

std::optional<Id> VariableOf(const TensorEGraph& egraph, const ENode& node) {
  const std::optional<int> port = VariablePort(egraph, egraph.OperationOf(node), node.children);
  return port ? std::optional(egraph.Find(node.children[*port])) : std::nullopt;
}

}  // namespace

Channels ChannelsAt(absl::Span<const Dim> shape, size_t axis) {
  return {Product(shape.first(axis)), shape[axis].constant(), Product(shape.subspan(axis + 1))};
}

std::optional<Affine::ByChannel> Affine::Over(const Channels& channels) const {
  auto scales = PerChannel(*this, scale.value_or(Tensor::FromInts({1})), channels);
  auto shifts = scales ? PerChannel(*this, shift.value_or(Tensor::FromInts({0})), channels) : std::nullopt;
  return shifts ? std::optional(ByChannel{*std::move(scales), *std::move(shifts)}) : std::nullopt;
}

bool Affine::IsPositiveScale() const {
  return IsFloat(type) && scale && !shift && std::ranges::all_of(scale->To<double>(), [](double v) { return v > 0; });
}

std::optional<int> VariablePort(const TensorEGraph& egraph, const Operation* operation, absl::Span<const Id> operands) {
  if (operation == nullptr || operation->operands != 2 || !operation->signature) return std::nullopt;
  const std::string& name = operation->name();
  if (!IsAmong(name, "Mul|Add|Sub|Div") || !TameRange(operation->types.back())) return std::nullopt;
  const int port = egraph.data(operands[0]).constant ? 1 : 0;
  const ClassData& constant = egraph.data(operands[1 - port]);
  if (egraph.data(operands[port]).constant || !constant.constant || constant.size.constant() > kMostElements) {
    return std::nullopt;
  }
  if (name == "Div" && (port == 1 || !IsFloat(constant.type))) return std::nullopt;
  const auto spans = [&](const Axis& axis) {
    return axis.kind == Axis::Kind::kFree && axis.sizes[port] == axis.sizes[2];
  };
  return std::ranges::all_of(operation->signature->axes, spans) ? std::optional(port) : std::nullopt;
}

std::optional<Affine> IfTame(Affine affine) {
  const std::optional<Range> range = TameRange(affine.type);
  const bool tame = range && IsWithin(affine.scale, range->least_scale, range->most_scale) &&
                    IsWithin(affine.shift, 0, range->most_shift);
  return tame ? std::optional(std::move(affine)) : std::nullopt;
}

bool IsTameShift(DataType type, double shift) {
  const std::optional<Range> range = TameRange(type);
  return range && std::abs(shift) <= range->most_shift;
}

bool IsAffine(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    if (VariableOf(egraph, node)) return true;
  }
  return false;
}

std::optional<Affine> AffineOf(const TensorEGraph& egraph, const Operation* operation, absl::Span<const Id> operands) {
  const std::optional<int> port = VariablePort(egraph, operation, operands);
  const std::optional<Tensor> value = port ? egraph.ValueOf(operands[1 - *port]) : std::nullopt;
  if (!value) return std::nullopt;
  const Axes& axes = operation->signature->axes;
  const DataType wide = IsFloat(value->type()) ? DataType::kFloat64 : DataType::kInt64;
  const Tensor constant = Convert(*value, wide).Reshaped(*ToInts(SizesOn(axes, 1 - *port)));
  const auto scalar = [&](int64_t number) { return Tensor::From<int64_t>(wide, Ints(axes.size(), 1), {number}); };

  Affine affine{egraph.Find(operands[*port]), value->type(), SizesOn(axes, *port)};
  const std::string& name = operation->name();
  if (name == "Mul") affine.scale = constant;
  if (name == "Div") affine.scale = Compute("Div", scalar(1), constant);
  if (name == "Add") affine.shift = constant;
  if (name == "Sub") affine.shift = *port == 0 ? Compute("Mul", constant, scalar(-1)) : constant;
  if (name == "Sub" && *port == 1) affine.scale = scalar(-1);
  return IfTame(std::move(affine));
}

std::vector<Affine> AffineForms(const TensorEGraph& egraph, Id id, absl::FunctionRef<bool(Id)> wanted) {
  const auto read = [&](const ENode& node) { return AffineOf(egraph, egraph.OperationOf(node), node.children); };
  std::vector<Affine> forms;
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Id> x = VariableOf(egraph, node);
    if (!x) continue;
    if (std::optional<Affine> alone = wanted(*x) ? read(node) : std::nullopt) forms.push_back(*std::move(alone));
    if (!IsAmong(egraph.OperationOf(node)->name(), "Add|Sub")) continue;
    for (const ENode below : egraph.Nodes(*x)) {
      const std::optional<Id> start = VariableOf(egraph, below);
      if (!start || !IsAmong(egraph.OperationOf(below)->name(), "Mul|Div") || !wanted(*start)) continue;
      const std::optional<Affine> first = read(below);
      const std::optional<Affine> last = first ? read(node) : std::nullopt;
      if (std::optional<Affine> both = last && !last->scale ? Compose(*first, *last) : std::nullopt) {
        forms.push_back(*std::move(both));
      }
    }
  }
  return forms;
}

std::optional<Affine> Compose(const Affine& inner, const Affine& outer) {
  const std::optional<std::vector<CommonFactor>> factors = Refine(inner.extents, outer.extents);
  if (!factors) return std::nullopt;
  Affine first = Refined(inner, *factors, &CommonFactor::left);
  const Affine second = Refined(outer, *factors, &CommonFactor::right);
  if (JointSize(first, second) > kMostElements) return std::nullopt;
  first.scale = Combine("Mul", first.scale, second.scale);
  if (first.shift) first.shift = Combine("Mul", first.shift, second.scale);
  first.shift = Combine("Add", first.shift, second.shift);
  return IfTame(std::move(first));
}

Id AddAffine(TensorEGraph& egraph, const Affine& affine, int span) {
  Id result = affine.x;
  if (affine.scale) result = AddStep(egraph, "Mul", result, affine, *affine.scale, span);
  if (affine.shift) result = AddStep(egraph, "Add", result, affine, *affine.shift, span);
  return result;
}

}  // namespace untwist::internal
