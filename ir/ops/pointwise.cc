#include "ir/ops/pointwise.h"

#include <algorithm>
#include <utility>

#include "ir/ops/support.h"

namespace untwist::internal {

absl::StatusOr<Value> BroadcastInputs(const Call& call, DataType type) {
  Shape shape;
  bool ranked = true;
  for (const Value* input : call.inputs) {
    ranked &= input->shape.has_value();
    if (!input->shape) continue;
    ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, *input->shape));
  }
  return ranked ? Value{type, std::move(shape)} : Value{type};
}

bool BroadcastsTo(const Shape& from, const Shape& to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](const Dim& a, const Dim& b) { return a == 1 || Same(a, b); });
}

void CombineContents(const Call& call, absl::FunctionRef<Dim(absl::Span<const Dim>)> combine, Value& output) {
  std::optional<std::vector<Dim>> result = ContentsOf(output);
  if (!result) return;
  std::vector<std::vector<Dim>> operands(result->size());  // Of each element.
  for (const Value* input : call.inputs) {
    const std::optional<std::vector<Dim>> contents = ContentsOf(*input);
    if (!contents) return;
    const Tensor positions = Tensor::From(DataType::kInt64, StaticDims(*input), Iota(std::ssize(*contents)));
    const Ints sources = BroadcastTo(positions, StaticDims(output)).To<int64_t>();
    for (size_t i = 0; i < sources.size(); ++i) operands[i].push_back((*contents)[sources[i]]);
  }
  std::transform(operands.begin(), operands.end(), result->begin(), combine);
  SetContents(output, *std::move(result));
}

Dim Verdict(bool holds, bool fails) { return holds ? Dim(1) : fails ? Dim(0) : Dim::Unknown(); }

Axes BroadcastAxes(absl::Span<const Shape> shapes) {
  const Shape& result = shapes.back();
  Axes axes(result.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t from_end = axes.size() - i;
    for (const Shape& shape : shapes) {
      const Dim size = from_end <= shape.size() ? shape[shape.size() - from_end] : Dim(1);
      if (size != 1 && !Same(size, result[i])) axes[i].kind = Axis::Kind::kWhole;
      axes[i].sizes.push_back(size);
    }
  }
  return axes;
}

std::vector<int> GivenInputs(const Call& call) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(call.inputs); ++i) {
    if (call.inputs[i] != nullptr) positions.push_back(i);
  }
  return positions;
}

std::optional<Signature> DescribePointwise(const Call& call, const Values& outputs) {
  Signature signature{.node = Stripped(call.node), .operands = GivenInputs(call)};
  std::vector<Shape> shapes;
  shapes.reserve(signature.ports());
  for (const int position : signature.operands) shapes.push_back(*call.inputs[position]->shape);
  shapes.push_back(*outputs[0].shape);
  signature.axes = BroadcastAxes(shapes);
  return signature;
}

std::vector<Spelling> Only(Spelling spelling) {
  std::vector<Spelling> spellings;
  spellings.push_back(std::move(spelling));
  return spellings;
}

Spelling SpellPorts(const Signature& signature) {
  Spelling spelling{.node = signature.node};
  if (!signature.operands.empty()) spelling.operands.resize(signature.operands.back() + 1);
  spelling.shapes.reserve(signature.ports());
  for (int port = 0; port < signature.ports(); ++port) {
    if (port < std::ssize(signature.operands)) spelling.operands[signature.operands[port]] = Spelling::Port{port};
    spelling.shapes.push_back(SizesOn(signature.axes, port));
  }
  return spelling;
}

std::vector<Spelling> SpellPointwise(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  const int operands = static_cast<int>(signature.operands.size());
  for (int port = 0; operands > 1 && port < operands; ++port) spelling.broadcasting.push_back(port);
  return Only(std::move(spelling));
}

Ints AxesWithRole(const Axes& axes, int role) {
  Ints positions = Iota(std::ssize(axes));
  std::erase_if(positions, [&](int64_t position) { return axes[position].role != role; });
  return positions;
}

bool IsUnit(const Axis& axis) {
  return axis.kind == Axis::Kind::kFree &&
         std::all_of(axis.sizes.begin(), axis.sizes.end(), [](const Dim& size) { return size == 1; });
}

std::optional<int64_t> TrailingAxes(const Axes& axes, int role) {
  const auto first = std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.role == role; });
  const bool trailing =
      std::all_of(first, axes.end(), [&](const Axis& axis) { return axis.role == role || IsUnit(axis); });
  return first != axes.end() && trailing ? std::optional(first - axes.begin()) : std::nullopt;
}

}  // namespace untwist::internal
