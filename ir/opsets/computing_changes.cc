// How the operators that compute changed.
#include <algorithm>
#include <functional>
#include <limits>

#include "absl/strings/strip.h"
#include "ir/attributes.h"
#include "ir/layout.h"
#include "ir/ops/apply.h"
#include "ir/ops/support.h"
#include "ir/ops/window.h"
#include "ir/opsets/changes.h"
#include "ir/opsets/passage.h"
#include "ir/small_float.h"

namespace untwist::internal {
namespace {

// Before opset 8, the operands of Max, Mean, Min and Sum do not broadcast.
absl::Status ExpandOperands(Passage& p) {
  const std::optional<Shape>& shape = p.Output().shape;
  const size_t count = p.node().inputs.size();
  for (size_t i = 0; i < count && count > 1; ++i) {
    if (shape && p.Input(i).shape && std::ranges::equal(*shape, *p.Input(i).shape, Same)) continue;
    if (p.node().op == "Sum") {
      std::string sum = p.Name(0);
      for (size_t next = 1; next + 1 < count; ++next) sum = p.Add("Add", {sum, p.Name(next)});
      return p.Become("Add", {sum, p.Name(count - 1)});
    }
    const std::optional<Ints> fixed = shape ? ToInts(*shape) : std::nullopt;
    if (!fixed) return Unsupported(p.node().op, " does not broadcast in opset 7");
    p.SetInput(i, p.Add("Expand", {p.Name(i), p.List(*fixed)}));
  }
  return absl::OkStatus();
}

// Before opset 9 only floats have an order. A float32 holds 16 bits, and keeps the sign of any integer.
absl::Status CompareAsFloats(Passage& p) {
  const DataType type = p.Input(0).type;
  const auto is_zero = [&](size_t input) { return ContentsOf(p.Input(input)) == Shape{0}; };
  if (!IsInteger(type) || (BitsOf(type) > 16 && !is_zero(0) && !is_zero(1))) return absl::OkStatus();
  p.node().inputs = {p.Cast(p.Name(0), DataType::kFloat32), p.Cast(p.Name(1), DataType::kFloat32)};
  return absl::OkStatus();
}

// Floats are equal if they have an order, and neither comes first.
absl::Status LowerEqual(Passage& p) {
  const DataType type = p.Input(0).type;
  const std::vector<std::string> sides = p.node().inputs;
  if (IsInteger(type) && type != DataType::kInt32 && type != DataType::kInt64) {
    p.node().inputs = {p.Cast(sides[0], DataType::kInt64), p.Cast(sides[1], DataType::kInt64)};
  }
  if (!IsFloat(type)) return absl::OkStatus();
  const std::string ordered = p.Add("Or", {p.Add("Less", sides), p.Add("Greater", sides)});
  const std::string unordered = p.Add("Or", {p.Add("IsNaN", {sides[0]}), p.Add("IsNaN", {sides[1]})});
  return p.Become("Not", {p.Add("Or", {ordered, unordered})});
}

absl::Status LowerOrEqual(Passage& p) {
  ASSIGN_OR_RETURN(const DataType type, p.TypeOf(0));
  const bool is_greater = p.node().op == "GreaterOrEqual";
  const std::vector<std::string> sides = p.node().inputs;
  if (IsInteger(type)) return p.Become("Not", {p.Add(is_greater ? "Less" : "Greater", sides)});
  return p.Become("Or", {p.Add(is_greater ? "Greater" : "Less", sides), p.Add("Equal", sides)});
}

absl::Status ChooseAmongIntegers(Passage& p) {
  if (!IsInteger(p.Input(0).type)) return absl::OkStatus();
  const char* const beats = p.node().op == "Max" ? "Greater" : "Less";
  std::string best = p.Name(0);
  for (size_t i = 1; p.Has(i); ++i) best = p.Add("Where", {p.Add(beats, {best, p.Name(i)}), best, p.Name(i)});
  return p.Become("Identity", {best});
}

absl::Status LowerRelu(Passage& p) {
  const DataType type = p.Input(0).type;
  return IsInteger(type) ? p.Become("Max", {p.Name(0), p.Scalar(type, 0)}) : absl::OkStatus();
}

// A bound that a Clip leaves out is the largest float32 before opset 11, and the largest of its type since then.
absl::Status RaiseClip(Passage& p) {
  ASSIGN_OR_RETURN(const DataType type, p.TypeOf(0));
  if (type == DataType::kFloat32) return absl::OkStatus();
  p.node().Set("min", p.node().GetOr("min", std::numeric_limits<float>::lowest()));
  p.node().Set("max", p.node().GetOr("max", std::numeric_limits<float>::max()));
  return absl::OkStatus();
}

absl::Status LowerClip(Passage& p) {
  ASSIGN_OR_RETURN(const DataType type, p.TypeOf(0));
  const auto is_known = [&](size_t input) { return !p.Has(input) || p.Input(input).tensor; };
  const auto bound = [&](size_t input) { return p.Input(input).tensor->To<double>(); };
  // Before opset 11 nothing says what a minimum above the maximum gives.
  const bool are_attributes = is_known(1) && is_known(2) && (!p.Has(1) || !p.Has(2) || bound(1) <= bound(2));
  if (p.opset() == 12 ? IsFloat(type) : type == DataType::kFloat32 && are_attributes) return absl::OkStatus();
  if (IsFloat(type) && !p.Has(1)) p.SetInput(1, p.Scalar(type, -LargestFloat(type)));
  if (IsFloat(type) && !p.Has(2)) p.SetInput(2, p.Scalar(type, LargestFloat(type)));
  if (type == DataType::kFloat16 && are_attributes) return absl::OkStatus();
  const std::string raised = p.Has(1) ? p.Add("Max", {p.Name(0), p.Name(1)}) : p.Name(0);
  return p.Has(2) ? p.Become("Min", {raised, p.Name(2)}) : p.Become("Identity", {raised});
}

// Before opset 12 an exponent has the type of the base. It is cast where that keeps its value.
absl::Status CastExponent(Passage& p) {
  const DataType type = p.Input(0).type;
  const Value& exponent = p.Input(1);
  if (!IsFloat(type) || exponent.type == type || exponent.type == DataType::kUndefined) return absl::OkStatus();
  const bool fits = exponent.tensor ? Converted(Converted(*exponent.tensor, type), exponent.type) == *exponent.tensor
                                    : BitsOf(exponent.type) < BitsOf(type);
  if (!fits) return Unsupported("Pow takes two operands of one type in opset ", p.to());
  p.SetInput(1, p.Cast(p.Name(1), type));
  return absl::OkStatus();
}

absl::Status RefuseFlooredFloats(Passage& p) {
  if (!IsFloat(p.Input(0).type) || p.Int("fmod") != 0) return absl::OkStatus();
  return Unsupported("Mod takes floats only with fmod in opset ", p.to());
}

absl::Status LowerCastLike(Passage& p) {
  ASSIGN_OR_RETURN(const DataType type, p.TypeOf(1));
  return p.Become("Cast", {p.Name(0)}, {{"to", static_cast<int64_t>(type)}});
}

absl::Status RefuseSaturatingInfinity(Passage& p) {
  const DataType type = p.Output().type;
  if ((type != DataType::kFloat8E4M3FNUZ && type != DataType::kFloat8E5M2FNUZ) || p.Int("saturate", 1) == 0)
    return absl::OkStatus();
  return Unsupported("opset 24 changed what an infinity becomes as ", NameOf(type));
}

// These attributes concern only types that came with them, or allow what a runtime need not do.
absl::Status DropNeedlessAttribute(Passage& p) {
  const char* const name = p.opset() == 11   ? "sorted"
                           : p.opset() == 19 ? "saturate"
                           : p.opset() == 24 ? "round_mode"
                                             : "stash_type";
  p.node().Erase(name);
  return absl::OkStatus();
}

absl::Status RefuseMask(Passage& p) {
  if (p.node().outputs.size() < 2 || p.node().outputs[1].empty()) return absl::OkStatus();
  return Unsupported("the mask of a Dropout changed in opset ", p.opset() + (p.to() > p.opset() ? 1 : 0));
}

absl::Status LowerDropout(Passage& p) {
  RETURN_IF_ERROR(RefuseMask(p));
  if (p.Has(2) && ContentsOf(p.Input(2)) != Shape{0}) return Unsupported("Dropout cannot train in opset ", p.to());
  p.node().inputs.resize(1);
  p.node().attributes.clear();
  return absl::OkStatus();
}

// From opset 13 these act on one axis, and before that on all from `axis` on.
absl::Status RaiseSoftmax(Passage& p) {
  const int64_t given = p.Int("axis", 1);
  p.node().Set("axis", given);
  if (given == -1) return absl::OkStatus();
  const Shape shape = p.Input(0).shape.value_or(Shape());
  if (const absl::StatusOr<int> axis = NormalizeAxis(given, shape.size()); axis.ok()) {
    const auto is_long = [](const Dim& size) { return size != 1; };
    if (std::count_if(shape.begin() + *axis, shape.end(), is_long) <= 1) {
      const int64_t only = std::find_if(shape.begin() + *axis, shape.end() - 1, is_long) - shape.begin();
      p.node().Set("axis", only);
      return absl::OkStatus();
    }
  }
  const std::string rows = p.Add(p.node().op, {p.Add("Flatten", {p.Name(0)}, {{"axis", given}})});
  return p.Become("Reshape", {rows, p.Add("Shape", {p.Name(0)})}, {{"allowzero", int64_t{1}}});
}

absl::Status LowerSoftmax(Passage& p) {
  const int64_t given = p.Int("axis", -1);
  p.node().Set("axis", given);
  if (given == -1) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, shape.size()));
  if (Product(absl::MakeSpan(shape).subspan(axis + 1)) == 1) return absl::OkStatus();
  Ints perm = Iota(std::ssize(shape));
  std::rotate(perm.begin() + axis, perm.begin() + axis + 1, perm.end());
  const std::string rows = p.Add(p.node().op, {p.Add("Transpose", {p.Name(0)}, {{"perm", perm}})});
  return p.Become("Transpose", {rows}, {{"perm", InversePerm(perm)}});
}

absl::Status LowerEmptyReduction(Passage& p) {
  const bool has_no_axes = !p.Has(1) || p.Input(1).shape == Shape{0};
  if (has_no_axes && p.Int("noop_with_empty_axes") != 0) return p.Become("Identity", {p.Name(0)});
  if (has_no_axes) p.SetInput(1, "");
  return absl::OkStatus();
}

absl::Status GiveGemmABias(Passage& p) {
  if (p.Has(2)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const DataType type, p.TypeOf(0));
  p.node().Erase("beta");
  p.SetInput(2, p.Store(Tensor::From(type, {1}, Ints{0})));
  return absl::OkStatus();
}

absl::Status LowerBatchedGemm(Passage& p) {
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  if (shape.size() == 2) return absl::OkStatus();
  ASSIGN_OR_RETURN(const DataType type, p.TypeOf(0));
  const auto factor = [&](size_t input, absl::string_view flag, int64_t rank) {
    if (p.Int(flag) == 0 || rank < 2) return p.Name(input);
    Ints perm = Iota(rank);
    std::swap(perm[rank - 2], perm[rank - 1]);
    return p.Add("Transpose", {p.Name(input)}, {{"perm", perm}});
  };
  const float alpha = p.node().GetOr("alpha", 1.0F);
  const float beta = p.node().GetOr("beta", 1.0F);
  if (!IsFloat(type) && (alpha != 1 || beta != 1)) return Unsupported("Gemm takes only matrices in opset ", p.to());
  const auto scaled = [&](const std::string& x, float scale) {
    return scale == 1 ? x : p.Add("Mul", {x, p.Scalar(type, scale)});
  };
  const std::string product =
      scaled(p.Add("MatMul", {factor(0, "transA", std::ssize(shape)), factor(1, "transB", 2)}), alpha);
  return p.Has(2) && beta != 0 ? p.Become("Add", {product, scaled(p.Name(2), beta)}) : p.Become("Identity", {product});
}

absl::Status RefuseOddPads(Passage& p) {
  if (!PadsAutomatically(p.node()) && p.node().GetOr("output_shape", Ints()).empty()) return absl::OkStatus();
  RETURN_IF_ERROR(p.CheckRuns());
  ASSIGN_OR_RETURN(const Shape shape, p.ShapeOf(0));
  ASSIGN_OR_RETURN(const Shape weights, p.ShapeOf(1));
  ASSIGN_OR_RETURN(const Window window, WindowOf(p.node(), Spatial(weights)));
  ASSIGN_OR_RETURN(const Ints extra, PerAxis(p.node(), "output_padding", window.size(), 0));
  for (size_t i = 0; i < window.size(); ++i) {
    const Dim size = p.Output().shape ? (*p.Output().shape)[i + 2] : Dim::Unknown();
    const Dim total = (shape[i + 2] - 1) * window[i].stride + window[i].Reach() + extra[i] - size;
    if (!total.is_constant() || total.constant() % 2 != 0)
      return Unsupported("opset 11 changed the side that gets an odd pad");
  }
  return absl::OkStatus();
}

// Gives a pool the pads at which it has all its windows without `ceil_mode`. False if it cannot have them.
bool PadInsteadOfCeiling(Passage& p) {
  Node& node = p.node();
  if (p.Int("ceil_mode") == 0) return true;
  if (!p.CheckRuns().ok()) return false;
  const std::optional<Shape>& from = p.Input(0).shape;
  const std::optional<Shape>& to = p.Output().shape;
  const absl::StatusOr<Window> window = WindowOf(node, ToShape(node.GetOr("kernel_shape", Ints())));
  if (!from || !to || !window.ok() || node.GetOr<std::string>("auto_pad", "NOTSET") != "NOTSET") return false;
  Ints pads(2 * window->size());
  for (size_t i = 0; i < window->size(); ++i) {
    const WindowAxis& axis = (*window)[i];
    const Dim needed = ((*to)[i + 2] - 1) * axis.stride + axis.Reach() - (*from)[i + 2] - axis.pad_before;
    if (!needed.is_constant() || needed.constant() >= axis.kernel.constant()) return false;
    if (needed.constant() > axis.pad_after && p.Int("count_include_pad") != 0) return false;
    pads[i] = axis.pad_before;
    pads[window->size() + i] = std::max<int64_t>(needed.constant(), 0);
  }
  node.Erase("ceil_mode");
  node.Set("pads", std::move(pads));
  return true;
}

absl::Status LowerCeiling(Passage& p) {
  return PadInsteadOfCeiling(p) ? absl::OkStatus()
                                : Unsupported("opset ", p.to(), " has no ceil_mode, and no pads do the same");
}

// Since opset 22 a last window that starts in the padding is dropped. Runtimes always did so, but checkers did not.
absl::Status DropLastWindow(Passage& p) {
  const absl::StatusOr<Window> window = WindowOf(p.node(), ToShape(p.node().GetOr("kernel_shape", Ints())));
  const auto may_drop = [](const WindowAxis& axis) { return !AtMost(axis.pad_after + axis.stride, axis.Reach()); };
  if (window.ok() && std::ranges::any_of(*window, may_drop)) PadInsteadOfCeiling(p);
  return absl::OkStatus();
}

// ONNX Runtime counts other taps as padding on either side of opset 19, unless the pads are all alike and no window
// passes them.
absl::Status CountPadsAlike(Passage& p) {
  Node& node = p.node();
  if (p.Int("count_include_pad") == 0) return absl::OkStatus();
  if (!PadInsteadOfCeiling(p))
    return Unsupported("runtimes count what a window has past the padding differently from opset 19");
  Ints pads = node.GetOr("pads", Ints());
  if (pads.empty() || IsAll(node, "pads", pads[0])) return absl::OkStatus();
  pads.insert(pads.begin() + std::ssize(pads) / 2, 2, 0);
  pads.insert(pads.begin(), 2, 0);
  node.Erase("pads");
  p.SetInput(0, p.Add("Pad", {p.Name(0), p.List(pads)}));
  return absl::OkStatus();
}

absl::Status RefuseTraining(Passage& p) {
  const std::vector<std::string>& outputs = p.node().outputs;
  if (std::all_of(outputs.begin() + 1, outputs.end(), std::mem_fn(&std::string::empty))) return absl::OkStatus();
  return Unsupported("the results of training changed in opset 14");
}

absl::Status RefuseMixedTypes(Passage& p) {
  for (size_t i = 1; i < (p.node().op == "BatchNormalization" ? 5 : 2); ++i) {
    const DataType type = p.Input(i).type;
    if (type != p.Input(0).type && type != DataType::kUndefined && p.Input(0).type != DataType::kUndefined) {
      return Unsupported(p.node().op, " cannot mix ", NameOf(p.Input(0).type), " and ", NameOf(type), " in opset ",
                         p.to());
    }
  }
  return absl::OkStatus();
}

// Before opset 21 it has a scale and a bias for each group, and since then for each channel.
absl::Status RaiseGroupNormalization(Passage& p) {
  ASSIGN_OR_RETURN(const int64_t channels, p.SizeOf(0, 1));
  Ints groups = Iota(channels);
  for (int64_t& group : groups) group = group * p.Int("num_groups") / channels;
  for (const size_t i : {1, 2}) p.SetInput(i, p.Add("Gather", {p.Name(i), p.List(groups)}));
  return absl::OkStatus();
}

absl::Status RefuseWithdrawn(Passage& p) {
  return Unsupported("ONNX has withdrawn the ", p.node().op, " of opset ", p.to());
}

absl::Status RenameGridModes(Passage& p) {
  const bool is_up = p.opset() < p.to();
  ASSIGN_OR_RETURN(const Shape shape, is_up ? Shape(4) : p.ShapeOf(0));
  if (shape.size() != 4) return Unsupported("GridSample takes only rank 4 in opset ", p.to());
  const auto mode = p.node().GetOr<std::string>("mode", "nearest");
  if (mode != "nearest") p.node().Set("mode", absl::StrCat(is_up ? "" : "bi", absl::StripPrefix(mode, "bi")));
  return absl::OkStatus();
}

absl::Status RaiseRoiAlign(Passage& p) {
  p.node().Set("coordinate_transformation_mode", std::string("output_half_pixel"));
  return absl::OkStatus();
}

absl::Status LowerRoiAlign(Passage& p) {
  if (p.node().GetOr<std::string>("coordinate_transformation_mode", "") != absl::string_view("output_half_pixel")) {
    return Unsupported("RoiAlign has no half_pixel coordinates in opset ", p.to());
  }
  p.node().Erase("coordinate_transformation_mode");
  return absl::OkStatus();
}

absl::Status NameFourierAxis(Passage& p) {
  if (!p.Has(2)) p.SetInput(2, p.Store(Tensor::FromInts({-2}).Reshaped({})));
  return absl::OkStatus();
}

absl::Status RaiseHamming(Passage& p) {
  p.node().Set("alpha", 25.0F / 46);
  p.node().Set("beta", 21.0F / 46);
  return absl::OkStatus();
}

absl::Status LowerHamming(Passage& p) {
  if (p.node().GetOr("alpha", 0.0F) != 25.0F / 46 || p.node().GetOr("beta", 0.0F) != 21.0F / 46) {
    return Unsupported("HammingWindow has other coefficients in opset ", p.to());
  }
  p.node().Erase("alpha");
  p.node().Erase("beta");
  return absl::OkStatus();
}

absl::Status RefuseShortMask(Passage& p) {
  if (!p.Has(3)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Shape keys, p.ShapeOf(1));
  ASSIGN_OR_RETURN(const Shape mask, p.ShapeOf(3));
  ASSIGN_OR_RETURN(const Shape past, p.Has(4) ? p.ShapeOf(4) : Shape(4));
  if (keys.size() < 2 || past.size() < 2 || mask.empty() || !Differ(mask.back(), keys.end()[-2] + past.end()[-2]))
    return absl::OkStatus();
  return Unsupported("a mask that is shorter than the keys is padded only from opset 24");
}

absl::Status RefuseScaleByAxis(Passage& p) {
  ASSIGN_OR_RETURN(const Shape scale, p.ShapeOf(1));
  if (Product(scale) != 1) return Unsupported(p.node().op, " has no scale for each channel in opset ", p.to());
  p.node().Erase("axis");
  for (size_t i = 1; !scale.empty() && p.Has(i); ++i) p.SetInput(i, p.Add("Reshape", {p.Name(i), p.List({})}));
  return absl::OkStatus();
}

absl::Status TypeByZeroPoint(Passage& p) {
  const auto type = static_cast<DataType>(p.Int("output_dtype"));
  p.node().Erase("output_dtype");
  if (p.Has(2) || type == DataType::kUndefined || type == DataType::kUint8) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Shape scale, p.ShapeOf(1));
  const std::optional<Ints> dims = ToInts(scale);
  if (!dims || BitsOf(type) == 0) return Unsupported("opset ", p.to(), " needs a zero point of a fixed shape");
  p.SetInput(2, p.Store(Tensor::From(type, *dims, Ints(*CountElements(*dims)))));
  return absl::OkStatus();
}

// From opset 19 to 22, a QuantizeLinear takes a scale of the type of its input.
absl::Status RefuseOtherScale(Passage& p) {
  return 19 <= p.to() && p.to() < 23 ? RefuseMixedTypes(p) : absl::OkStatus();
}

absl::Status DropTypeOfScale(Passage& p) {
  const char* const name = p.node().op == "QuantizeLinear" ? "precision" : "output_dtype";
  if (p.Int(name) == static_cast<int64_t>(p.Input(1).type)) p.node().Erase(name);
  return absl::OkStatus();
}

constexpr Change kComputingChanges[] = {
    {"Max Mean Min Sum", 8, ExpandOperands},
    {"Greater Less", 9, CompareAsFloats},
    {"Dropout", 10, RefuseMask, RefuseMask},
    {"AveragePool MaxPool", 10, LowerCeiling},
    {"Clip", 11, LowerClip, RaiseClip},
    {"ConvTranspose", 11, RefuseOddPads, RefuseOddPads},
    {"Equal", 11, LowerEqual},
    {"Gemm", 11, GiveGemmABias},
    {"TopK", 11, DropNeedlessAttribute},
    {"Clip", 12, LowerClip},
    {"Dropout", 12, LowerDropout, RefuseMask},
    {"GreaterOrEqual LessOrEqual", 12, LowerOrEqual},
    {"Max Min", 12, ChooseAmongIntegers},
    {"Pow", 12, CastExponent},
    {"DequantizeLinear QuantizeLinear", 13, RefuseScaleByAxis},
    {"Hardmax LogSoftmax Softmax", 13, LowerSoftmax, RaiseSoftmax},
    {"ReduceSum", 13, LowerEmptyReduction},
    {"BatchNormalization", 14, RefuseTraining, RefuseTraining},
    {"Relu", 14, LowerRelu},
    {"BatchNormalization", 15, RefuseMixedTypes},
    {"CastLike", 15, LowerCastLike},
    {"RoiAlign", 16, LowerRoiAlign, RaiseRoiAlign},
    {"ReduceMax ReduceMean ReduceMin ReduceProd", 18, LowerEmptyReduction},
    {"AveragePool", 19, CountPadsAlike, CountPadsAlike},
    {"Cast CastLike QuantizeLinear", 19, DropNeedlessAttribute},
    {"QuantizeLinear", 19, nullptr, RefuseOtherScale},
    {"DFT", 20, NameFourierAxis},
    {"GridSample", 20, RenameGridModes, RenameGridModes},
    {"GroupNormalization", 21, RefuseWithdrawn, RaiseGroupNormalization},
    {"QuantizeLinear", 21, TypeByZeroPoint},
    {"AveragePool LpPool MaxPool", 22, DropLastWindow},
    {"DequantizeLinear QuantizeLinear", 23, DropTypeOfScale},
    {"QuantizeLinear", 23, RefuseOtherScale},
    {"Attention", 24, RefuseShortMask},
    {"Cast CastLike", 24, RefuseSaturatingInfinity, RefuseSaturatingInfinity},
    {"Cast CastLike", 24, DropNeedlessAttribute},
    {"Range", 27, DropNeedlessAttribute},
    {"Mod", 28, RefuseFlooredFloats},
    {"Gemm", 29, LowerBatchedGemm},
    {"HammingWindow", 29, LowerHamming, RaiseHamming},
};

}  // namespace

absl::Span<const Change> ComputingChanges() { return kComputingChanges; }

}  // namespace untwist::internal
