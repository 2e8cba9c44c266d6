// How the operators that move or describe data changed.
#include <algorithm>
#include <cmath>

#include "ir/layout.h"
#include "ir/ops/apply.h"
#include "ir/ops/support.h"
#include "ir/opsets/changes.h"
#include "ir/opsets/passage.h"

namespace untwist::internal {
namespace {

absl::StatusOr<Ints> FromTheFront(const Passage& p, Ints axes, size_t new_axes = 0) {
  if (std::ranges::all_of(axes, [](int64_t axis) { return axis >= 0; })) return axes;
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  for (int64_t& axis : axes) axis += axis < 0 ? std::ssize(shape) + static_cast<int64_t>(new_axes) : 0;
  return axes;
}

absl::Status CountAxesFromTheFront(Passage& p) {
  Node& node = p.node();
  if (const int64_t* axis = node.Get<int64_t>("axis")) {
    ASSIGN_OR_RETURN(const Ints axes, FromTheFront(p, {*axis}));
    node.Set("axis", axes[0]);
  }
  if (const Ints* given = node.Get<Ints>("axes")) {
    ASSIGN_OR_RETURN(Ints axes, FromTheFront(p, *given, node.op == "Unsqueeze" ? given->size() : 0));
    std::ranges::sort(axes);
    node.Set("axes", std::move(axes));
  }
  if (node.op == "Slice" && p.Has(3)) {
    ASSIGN_OR_RETURN(const Ints given, p.IntsOf(3));
    ASSIGN_OR_RETURN(const Ints axes, FromTheFront(p, given));
    if (axes != given) p.SetInput(3, p.Store(Tensor::From(p.Input(3).type, {std::ssize(axes)}, axes)));
  }
  return absl::OkStatus();
}

// Runtimes take negative indices in every opset, so those that are computed stay.
absl::Status CountIndicesFromTheFront(Passage& p) {
  absl::StatusOr<Ints> indices = p.IntsOf(1);
  const absl::StatusOr<int64_t> size = p.SizeOf(0, p.Int("axis"));
  const auto is_negative = [](int64_t index) { return index < 0; };
  if (!indices.ok() || !size.ok() || std::ranges::none_of(*indices, is_negative)) return absl::OkStatus();
  for (int64_t& index : *indices) index += index < 0 ? *size : 0;
  p.SetInput(1, p.Store(Tensor::From(p.Input(1).type, p.Input(1).tensor->dims(), *std::move(indices))));
  return absl::OkStatus();
}

absl::Status WidenIndices(Passage& p) {
  if (p.Input(1).type == DataType::kInt32) p.SetInput(1, p.Cast(p.Name(1), DataType::kInt64));
  return absl::OkStatus();
}

absl::Status RenameScatter(Passage& p) {
  p.node().op = p.node().op == "Scatter" ? "ScatterElements" : "Scatter";
  return absl::OkStatus();
}

absl::Status LowerOneHot(Passage& p) {
  const absl::StatusOr<Ints> indices = p.IntsOf(0);
  if (!indices.ok() || std::ranges::any_of(*indices, [](int64_t index) { return index < 0; })) {
    return Unsupported("an index may be negative, which means another thing before opset 11");
  }
  ASSIGN_OR_RETURN(const Ints axes, FromTheFront(p, {p.Int("axis", -1)}, 1));
  p.node().Set("axis", axes[0]);
  return absl::OkStatus();
}

absl::Status LowerConstant(Passage& p) {
  const std::optional<Tensor>& tensor = p.Output().tensor;
  if (!tensor) return absl::OkStatus();
  if (p.to() < 9 && !IsFloat(tensor->type())) return p.Become("Identity", {p.Store(*tensor)});
  if (p.node().Find("value") == nullptr) p.node().attributes = {{"value", Constant{"", *tensor}}};
  return absl::OkStatus();
}

absl::Status LowerConstantOfShape(Passage& p) {
  const Constant* value = p.node().Get<Constant>("value");
  const std::string element = value != nullptr ? p.Store(value->tensor.Reshaped({})) : p.Scalar(DataType::kFloat32, 0);
  return p.Become("Expand", {element, p.Name(0)});
}

absl::Status LowerExpand(Passage& p) {
  ASSIGN_OR_RETURN(Shape from, p.ShapeOf(0));
  const std::optional<Shape>& to = p.Output().shape;
  const absl::Status unknown = Unsupported("opset 7 has no Expand, and a Tile needs fixed numbers of repeats");
  if (!to || to->size() < from.size()) return unknown;
  const Ints new_axes = Iota(std::ssize(*to) - std::ssize(from));
  from.insert(from.begin(), new_axes.size(), 1);
  Ints repeats;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const bool stays = Same(from[axis], (*to)[axis]);
    if (!stays && (from[axis] != 1 || !(*to)[axis].is_constant())) return unknown;
    repeats.push_back(stays ? 1 : (*to)[axis].constant());
  }
  if (repeats.empty()) return p.Become("Identity", {p.Name(0)});
  return p.Become("Tile",
                  {new_axes.empty() ? p.Name(0) : p.Add("Unsqueeze", {p.Name(0), p.List(new_axes)}), p.List(repeats)});
}

absl::Status LowerFlatten(Passage& p) {
  if (p.Input(0).type == DataType::kUndefined || IsFloat(p.Input(0).type)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  const size_t axis = std::min<size_t>(p.Int("axis", 1), shape.size());
  const auto known = [](const Dim& size) { return size.is_constant() && size != 0 ? size.constant() : -1; };
  const Ints target = {known(Product(absl::MakeSpan(shape).first(axis))),
                       known(Product(absl::MakeSpan(shape).subspan(axis)))};
  return target == Ints{-1, -1} ? absl::OkStatus() : p.Become("Reshape", {p.Name(0), p.List(target)});
}

absl::Status LowerShape(Passage& p) {
  if (p.Int("start") == 0 && p.node().Find("end") == nullptr) return absl::OkStatus();
  const std::string whole = p.Add("Shape", {p.Name(0)});
  return p.Become("Slice", {whole, p.List({p.Int("start")}), p.List({p.Int("end", kMaxRank)})});
}

// Without `allowzero`, a 0 in the target copies the input's size on that axis.
absl::Status LowerReshape(Passage& p) {
  if (p.Int("allowzero") == 0) return absl::OkStatus();
  p.node().Erase("allowzero");
  const std::optional<Shape> target = ContentsOf(p.Input(1));
  if (!target) return Unsupported("opset ", p.to(), " has no allowzero, and the rank of the result is not known");
  if (std::ranges::count(*target, Dim(-1)) > 0) return absl::OkStatus();
  const Shape from = p.Input(0).shape.value_or(Shape());
  Ints open;    // 1 for each size that may be 0.
  Ints unsafe;  // The axes on which that would copy another.
  for (size_t axis = 0; axis < target->size(); ++axis) {
    const Dim& size = (*target)[axis];
    open.push_back(p.IsPositive(size) ? 0 : 1);
    const bool copies_zero = axis < from.size() && !size.is_unknown() && !from[axis].is_unknown() &&
                             (from[axis] == 0 || (size != 0 && ExactDiv(from[axis], size)));
    if (open.back() != 0 && !copies_zero) unsafe.push_back(static_cast<int64_t>(axis));
  }
  if (unsafe.empty()) return absl::OkStatus();
  // ONNX Runtime makes a -1 of the one computed size of a target, even beside a 0.
  if (const DataType type = p.Input(0).type;
      std::ranges::count(*target, Dim(0)) > 0 && (IsFloat(type) || IsInteger(type)))
    return p.Become("Expand", {p.Scalar(type, 0), p.Name(1)});
  Ints others(open.size());
  std::ranges::transform(open, others.begin(), [](int64_t is_open) { return 1 - is_open; });
  if (std::ranges::count(open, 1) == 1 && (*target)[unsafe[0]].Lowest() >= 0) {
    p.SetInput(1, p.Add("Sub", {p.Add("Mul", {p.Name(1), p.List(others)}), p.List(open)}));
    return absl::OkStatus();
  }
  // The input becomes [count, 1, 1, ...], with a 0 in place of the 1 wherever the target has one to copy.
  Ints column(open.size(), 1);
  column[0] = -1;
  others[0] = 1;
  const bool are_sizes = std::ranges::all_of(*target, [](const Dim& size) { return size.Lowest() >= 0; });
  const std::string sizes = are_sizes ? p.Name(1) : p.Add("Mul", {p.Name(1), p.Name(1)});
  const std::string zeros = p.Add("Max", {p.Add("Min", {sizes, p.List({1})}), p.List(others)});
  // Not by an Expand, which ONNX Runtime drops if it only turns a 1 into a 0.
  p.SetInput(0, p.Add("Tile", {p.Add("Reshape", {p.Name(0), p.List(column)}), zeros}));
  return absl::OkStatus();
}

// Lists the sizes of the parts. Before opset 18 they are equal, and since then the last may be shorter.
absl::Status ListParts(Passage& p) {
  if (p.Has(1)) return absl::OkStatus();
  p.node().Erase("num_outputs");
  const int64_t count = std::ssize(p.node().outputs);
  const Shape shape = p.Input(0).shape.value_or(Shape());
  const absl::StatusOr<int> axis = NormalizeAxis(p.Int("axis"), shape.size());
  const Dim total = axis.ok() ? shape[*axis] : Dim::Unknown();
  if (p.opset() >= 18 && !total.is_unknown() && ExactDiv(total, count)) return absl::OkStatus();
  if (total.is_constant()) {
    Ints parts(count, (total.constant() + count - 1) / count);
    parts.back() = total.constant() - parts[0] * (count - 1);
    if (parts.back() < 0) return Unsupported("the last part has nothing left, on which runtimes differ");
    p.SetInput(1, p.List(parts));
  } else if (p.opset() < 18 && p.IsPositive(total)) {  // Runtimes refuse more parts than elements.
    p.node().Set("num_outputs", count);
  } else {
    const std::string size =
        p.Add("Gather", {p.Add("Shape", {p.Name(0)}), p.List({axis.ok() ? *axis : p.Int("axis")})});
    const std::string part =
        p.Add("Div", {p.opset() < 18 ? size : p.Add("Add", {size, p.List({count - 1})}), p.List({count})});
    std::vector<std::string> parts(count, part);
    if (p.opset() >= 18) parts.back() = p.Add("Sub", {size, p.Add("Mul", {part, p.List({count - 1})})});
    p.SetInput(1, p.Add("Concat", std::move(parts), {{"axis", int64_t{0}}}));
  }
  return absl::OkStatus();
}

// Before opset 10 a Slice has no steps, so an axis with one is gathered.
absl::Status GatherSteps(Passage& p) {
  if (!p.Has(4)) return absl::OkStatus();
  ASSIGN_OR_RETURN(Ints starts, p.IntsOf(1));
  ASSIGN_OR_RETURN(Ints ends, p.IntsOf(2));
  ASSIGN_OR_RETURN(const Ints axes, p.Has(3) ? p.IntsOf(3) : Iota(std::ssize(starts)));
  ASSIGN_OR_RETURN(const Ints steps, p.IntsOf(4));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    return absl::OkStatus();
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] == 1) continue;
    ASSIGN_OR_RETURN(const int64_t size, p.SizeOf(0, axes[i]));
    const Tensors bounds = {Tensor::FromInts(Iota(size)), Tensor::FromInts({starts[i]}), Tensor::FromInts({ends[i]}),
                            Tensor::FromInts({0}), Tensor::FromInts({steps[i]})};
    const absl::StatusOr<Tensor> indices = Apply("Slice", bounds);
    if (!indices.ok()) return Unsupported("runtimes differ on these bounds");
    p.SetInput(0, p.Add("Gather", {p.Name(0), p.Store(*indices)}, {{"axis", axes[i]}}));
    starts[i] = 0;
    ends[i] = size;
  }
  p.node().inputs = {p.Name(0), p.List(starts), p.List(ends), p.List(axes)};
  return absl::OkStatus();
}

// Input `position` holds `groups` lists for `given` axes. It comes to hold them for all, with `others` for the rest.
absl::Status SpreadOverAxes(Passage& p, size_t position, const Ints& given, int64_t groups, const std::string& others) {
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(given, shape.size()));
  const int64_t rank = std::ssize(shape);
  Ints sources;  // In the list followed by `others`, which has an entry for each axis.
  for (int64_t i = 0; i < groups * rank; ++i) {
    const int64_t place = std::ranges::find(axes, i % rank) - axes.begin();
    sources.push_back(place < std::ssize(axes) ? i / rank * std::ssize(axes) + place
                                               : groups * std::ssize(axes) + i % rank);
  }
  const std::string both = p.Add("Concat", {p.Name(position), others}, {{"axis", int64_t{0}}});
  p.SetInput(position, p.Add("Gather", {both, p.List(sources)}));
  return absl::OkStatus();
}

absl::Status PadAllAxes(Passage& p) {
  if (!p.Has(3)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  ASSIGN_OR_RETURN(const Ints axes, p.IntsOf(3));
  p.SetInput(3, "");
  return SpreadOverAxes(p, 1, axes, 2, p.List(Ints(shape.size())));
}

absl::Status RaisePad(Passage& p) {
  if (p.node().GetOr("value", 0.0F) != 0) return p.TypeOf(0).status();
  p.node().Erase("value");
  return absl::OkStatus();
}

// The two modes order the channels differently.
absl::Status ReorderChannels(Passage& p) {
  if (p.node().GetOr<std::string>("mode", "DCR") != "CRD") return absl::OkStatus();
  RETURN_IF_ERROR(p.CheckRuns());
  ASSIGN_OR_RETURN(const int64_t channels, p.SizeOf(0, 1));
  const int64_t block = p.Int("blocksize");
  constexpr int64_t kMostChannels = 1 << 24;
  const int64_t most = p.node().op == "SpaceToDepth" ? kMostChannels / block / block : kMostChannels;
  if (channels > most) return Unsupported("mode CRD would need a list of more than ", kMostChannels, " channels");
  const auto order = [&](int64_t rows, int64_t columns) {
    return p.Store(Transposed(Tensor::FromInts(Iota(rows * columns)).Reshaped({rows, columns}), {1, 0})
                       .Reshaped({rows * columns}));
  };
  const Attribute axis = {"axis", int64_t{1}};
  if (p.node().op == "SpaceToDepth") {
    const std::string deep = p.Add("SpaceToDepth", {p.Name(0)}, {{"blocksize", block}});
    return p.Become("Gather", {deep, order(block * block, channels)}, {axis});
  }
  p.node().Erase("mode");
  p.SetInput(0, p.Add("Gather", {p.Name(0), order(channels / (block * block), block * block)}, {axis}));
  return absl::OkStatus();
}

absl::Status RefuseSequences(Passage& p) {
  for (size_t i = 0; i < p.node().outputs.size(); ++i) {
    if (p.Output(i).elements != nullptr) return Unsupported(p.node().op, " gives no sequence in opset ", p.to());
  }
  return absl::OkStatus();
}

absl::Status RefuseTensors(Passage& p) {
  const bool is_plain = p.Input(0).type != DataType::kUndefined || p.Input(0).elements != nullptr;
  return is_plain ? Unsupported(p.node().op, " takes only optional values in opset ", p.to()) : absl::OkStatus();
}

absl::Status RefuseOldScan(Passage& /*p*/) { return Unsupported("Scan has a batch axis in opset 8 alone"); }

absl::Status CountScanAxesFromTheFront(Passage& p) {
  for (const bool of_results : {false, true}) {
    const char* const name = of_results ? "scan_output_axes" : "scan_input_axes";
    Ints axes = p.node().GetOr(name, Ints());
    const size_t count = of_results ? p.node().outputs.size() : p.node().inputs.size();
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] >= 0) continue;
      const size_t port = count - axes.size() + i;
      const std::optional<Shape>& shape = (of_results ? p.Output(port) : p.Input(port)).shape;
      if (!shape) return Unsupported("opset ", p.to(), " has no negative axes, and a rank is not known");
      axes[i] += std::ssize(*shape);
    }
    if (!axes.empty()) p.node().Set(name, std::move(axes));
  }
  return absl::OkStatus();
}

bool IsEmptyList(const Value& value) { return value.shape && Product(*value.shape) == 0; }

// The scales of a Resize that are, or could be, input `position`. Empty if they are not known.
std::vector<float> KnownScales(const Passage& p, size_t position) {
  const Value& given = p.Input(position);
  if (p.Has(position) && !IsEmptyList(given)) return given.tensor ? given.tensor->To<float>() : std::vector<float>();
  const std::optional<Shape>& from = p.Input(0).shape;
  const std::optional<Shape>& to = p.Output().shape;
  std::vector<float> scales;
  for (size_t axis = 0; from && to && axis < from->size(); ++axis) {
    const std::optional<Dim> ratio = Same((*from)[axis], (*to)[axis]) ? 1 : ExactDiv((*to)[axis], (*from)[axis]);
    if (!ratio || !ratio->is_constant() || ratio->constant() < 1) return {};
    scales.push_back(static_cast<float>(ratio->constant()));
  }
  return scales;
}

bool NeverShrinks(const std::vector<float>& scales) { return !scales.empty() && std::ranges::min(scales) >= 1; }
bool IsNearest(Passage& p) { return p.node().GetOr<std::string>("mode", "nearest") == "nearest"; }

absl::Status RaiseUpsample(Passage& p) {
  p.node().op = "Resize";
  if (!IsNearest(p)) p.node().Set("mode", std::string("linear"));
  return absl::OkStatus();
}

absl::Status LowerToUpsample(Passage& p) {
  p.node().op = "Upsample";
  if (NeverShrinks(KnownScales(p, 1))) return absl::OkStatus();
  return Unsupported("opset ", p.to(), " has only Upsample, and a scale may be below 1");
}

absl::Status RaiseResize(Passage& p) {
  const bool was_upsample = p.from() < 10;
  if (IsNearest(p) && !was_upsample && !NeverShrinks(KnownScales(p, 1))) {
    return Unsupported("a scale may be below 1, where runtimes differ on the nearest element in opset 10");
  }
  p.node().inputs = {p.Name(0), p.Store(Tensor::FromBytes(DataType::kFloat32, {0}, "")), p.Name(1)};
  p.node().Set("coordinate_transformation_mode", std::string("asymmetric"));
  if (IsNearest(p)) p.node().Set("nearest_mode", std::string("floor"));
  return absl::OkStatus();
}

// Opset 10 has asymmetric coordinates, rounded down. With whole scales, the nearest to a half pixel is the same
// element.
absl::Status LowerResize(Passage& p) {
  Node& node = p.node();
  const auto transform = node.GetOr<std::string>("coordinate_transformation_mode", "half_pixel");
  const bool rounds = node.GetOr<std::string>("nearest_mode", "round_prefer_floor").starts_with("round");
  const bool floors = node.GetOr<std::string>("nearest_mode", "") == "floor";
  const std::vector<float> scales = KnownScales(p, 2);
  const bool is_whole = std::ranges::all_of(scales, [](float scale) { return scale == std::floor(scale); });
  const bool is_centered = transform == "half_pixel" || transform == "pytorch_half_pixel";
  const bool has_scales = p.Has(2) && !IsEmptyList(p.Input(2)) && (!p.Has(3) || IsEmptyList(p.Input(3)));
  const bool fits =
      IsNearest(p) ? NeverShrinks(scales) && (transform == "asymmetric" ? floors : is_centered && rounds && is_whole)
                   : transform == "asymmetric" && (has_scales || !scales.empty());
  if (!fits) return Unsupported("opset ", p.to(), " resizes only by scales, with asymmetric coordinates rounded down");
  node.inputs = {p.Name(0),
                 has_scales ? p.Name(2) : p.Store(Tensor::From(DataType::kFloat32, {std::ssize(scales)}, scales))};
  std::erase_if(node.attributes, [](const Attribute& attribute) { return attribute.name != "mode"; });
  return absl::OkStatus();
}

absl::Status FillResizeGaps(Passage& p) {
  for (const size_t position : {1, 2}) {
    if (!p.Has(position)) p.SetInput(position, p.Store(Tensor::FromBytes(DataType::kFloat32, {0}, "")));
  }
  return absl::OkStatus();
}

absl::Status OpenResizeGaps(Passage& p) {
  for (const size_t position : {1, 2, 3}) {
    if (IsEmptyList(p.Input(position))) p.SetInput(position, "");
  }
  return absl::OkStatus();
}

absl::Status ResizeAllAxes(Passage& p) {
  const Ints axes = p.node().GetOr("axes", Ints());
  p.node().Erase("axes");
  RETURN_IF_ERROR(OpenResizeGaps(p));
  if (!p.Has(3)) p.node().Erase("keep_aspect_ratio_policy");
  if (IsNearest(p)) p.node().Erase("antialias");
  if (axes.empty()) return absl::OkStatus();
  if (p.node().GetOr<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    return Unsupported("opset ", p.to(), " needs a region for every axis");
  }
  p.SetInput(1, "");
  if (p.Has(3)) return SpreadOverAxes(p, 3, axes, 1, p.Add("Shape", {p.Name(0)}));
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  return SpreadOverAxes(p, 2, axes, 1,
                        p.Store(Tensor::From(DataType::kFloat32, {std::ssize(shape)}, Ints(shape.size(), 1))));
}

constexpr Change kMovingChanges[] = {
    {"Expand", 8, LowerExpand},
    {"ConstantOfShape", 9, LowerConstantOfShape},
    {"Constant", 9, LowerConstant},
    {"Flatten", 9, LowerFlatten},
    {"Scan", 9, RefuseOldScan, RefuseOldScan},
    {"Resize Upsample", 10, LowerToUpsample, RaiseUpsample},
    {"Slice", 10, GatherSteps},
    {"ArgMax ArgMin Compress Concat Flatten Gather Hardmax LogSoftmax ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp "
     "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare ScatterElements Slice Softmax Split Squeeze "
     "TopK Unsqueeze",
     11, CountAxesFromTheFront},
    {"Gather ScatterElements", 11, CountIndicesFromTheFront},
    {"Scatter ScatterElements", 11, RenameScatter, RenameScatter},
    {"Scan", 11, CountScanAxesFromTheFront},
    {"DepthToSpace", 11, ReorderChannels},
    {"OneHot", 11, LowerOneHot},
    {"Pad", 11, nullptr, RaisePad},
    {"Resize", 11, LowerResize, RaiseResize},
    {"Constant", 12, LowerConstant},
    {"If Loop", 13, RefuseSequences},
    {"Resize", 13, FillResizeGaps, OpenResizeGaps},
    {"Identity", 14, RefuseSequences},
    {"Reshape", 14, LowerReshape},
    {"Shape", 15, LowerShape},
    {"OptionalGetElement OptionalHasElement", 18, RefuseTensors},
    {"Pad", 18, PadAllAxes},
    {"Resize", 18, ResizeAllAxes},
    {"Split", 18, ListParts, ListParts},
    {"SpaceToDepth", 28, ReorderChannels},
    {"GatherND ScatterND", 29, WidenIndices},
};

}  // namespace

absl::Span<const Change> MovingChanges() { return kMovingChanges; }

}  // namespace untwist::internal
