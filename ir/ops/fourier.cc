// DFT, STFT, and their windows and filters. A last axis of 1 holds real numbers, and one of 2 complex ones.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/moving.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "unsupported/Eigen/FFT"

namespace untwist::internal {
namespace {

using Complex = std::complex<double>;

Dim CountBins(const Node& node, const Dim& length) {
  return node.GetOr<int64_t>("onesided", node.op == "STFT" ? 1 : 0) != 0 ? FloorDiv(length, 2) + 1 : length;
}

// The first `bins` of the transform of each row of `signals`, [rows, samples, 1 or 2], cut or padded to `length`.
absl::StatusOr<std::vector<double>> Transform(const Tensor& signals, int64_t length, int64_t bins, bool inverse) {
  // A length with a large prime factor takes quadratic time.
  constexpr int64_t kMostSteps = int64_t{1} << 32;
  const auto [rows, samples, parts] = std::tuple(signals.dims()[0], signals.dims()[1], signals.dims()[2]);
  if (!IsFloat(signals.type())) return UnsupportedType(signals.type());
  if (length < 2 || samples == 0 || parts < 1 || parts > 2 || (parts == 2 && bins < length)) return UndefinedResult();
  int64_t rough = length;
  for (const int64_t factor : {2, 3, 5, 7}) {
    while (rough % factor == 0) rough /= factor;
  }
  if (rough > kMostSteps / length / rows) return Unsupported("the transform is too long");
  const std::vector<double> values = signals.To<double>();
  Eigen::FFT<double> fft;
  std::vector<Complex> signal(length);
  std::vector<Complex> spectrum(length);
  std::vector<double> results;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < std::min(length, samples); ++i) {
      const double* value = &values[(row * samples + i) * parts];
      signal[i] = {value[0], parts == 2 ? value[1] : 0};
    }
    if (inverse) {
      fft.inv(spectrum.data(), signal.data(), length);
    } else {
      fft.fwd(spectrum.data(), signal.data(), length);
    }
    for (int64_t i = 0; i < bins; ++i) results.insert(results.end(), {spectrum[i].real(), spectrum[i].imag()});
  }
  return results;
}

// Nothing if the axis is not known. The rank must be.
absl::StatusOr<std::optional<int>> DftAxis(const Call& call) {
  const size_t rank = call.inputs[0]->shape->size();
  const Dim given = call.input(2) != nullptr ? SymbolicScalar(*call.inputs[2])
                                             : Dim(call.node.GetOr<int64_t>("axis", call.opset < 20 ? 1 : -2));
  if (!given.is_constant()) return std::optional<int>();
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given.constant(), rank));
  if (axis + 1 == rank) return Invalid("cannot transform along the last axis");
  return std::optional(axis);
}

Dim DftLength(const Call& call, int axis) {
  return call.input(1) != nullptr ? SymbolicScalar(*call.inputs[1]) : (*call.inputs[0]->shape)[axis];
}

absl::StatusOr<Values> InferWindowFunction(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "output_datatype", DataType::kFloat32));
  return Values{{type, Shape{SymbolicScalar(*call.inputs[0])}}};
}

absl::StatusOr<Tensors> EvaluateWindowFunction(const Call& call, const Values& outputs) {
  std::array<double, 3> terms = {0.5, 0.5, 0};
  if (call.node.op == "BlackmanWindow") terms = {0.42, 0.5, 0.08};
  if (call.node.op == "HammingWindow") {
    terms = {25.0 / 46, 21.0 / 46, 0};
    if (call.opset >= 29) terms = {call.node.GetOr("alpha", 0.54F), call.node.GetOr("beta", 0.46F), 0};
  }
  std::vector<double> window(StaticDims(outputs[0])[0]);
  const int64_t period = std::ssize(window) - (call.node.GetOr<int64_t>("periodic", 1) != 0 ? 0 : 1);
  if (period == 0 || !IsFloat(outputs[0].type)) return UndefinedResult();
  for (size_t i = 0; i < window.size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period);
    window[i] = terms[0] - terms[1] * std::cos(angle) + terms[2] * std::cos(2 * angle);
  }
  return Tensors{Tensor::From(outputs[0].type, {std::ssize(window)}, window)};
}

absl::StatusOr<Values> InferMelWeightMatrix(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "output_datatype", DataType::kFloat32));
  return Values{{type, Shape{FloorDiv(SymbolicScalar(*call.inputs[1]), 2) + 1, SymbolicScalar(*call.inputs[0])}}};
}

// Each column is a triangle over three neighbours among corners that are evenly spaced in mels.
absl::StatusOr<Tensors> EvaluateMelWeightMatrix(const Call& call, const Values& outputs) {
  constexpr double kKneeHertz = 700;
  constexpr double kRounding = 1e-5;
  std::vector<double> given;  // Bins, length, rate, and the two edges.
  for (const Value* input : call.inputs) {
    if (!IsReal(input->type) || input->tensor->size() != 1) return Invalid("an input is not one number");
    given.push_back(input->tensor->To<double>()[0]);
  }
  const Ints dims = StaticDims(outputs[0]);
  const double low = std::log1p(given[3] / kKneeHertz);
  const double step = (std::log1p(given[4] / kKneeHertz) - low) / (given[0] + 2);
  Ints corners;
  for (int64_t i = 0; i < dims[1] + 2; ++i) {
    const double bin = (given[1] + 1) * kKneeHertz * std::expm1(low + step * static_cast<double>(i)) / given[2];
    if (!(bin >= 0 && bin < static_cast<double>(dims[0]) && step > 0) || !IsFloat(outputs[0].type) ||
        std::floor(bin * (1 - kRounding)) != std::floor(bin * (1 + kRounding))) {
      return UndefinedResult();
    }
    corners.push_back(static_cast<int64_t>(bin));
  }
  std::vector<double> weights(dims[0] * dims[1]);
  for (int64_t column = 0; column < dims[1]; ++column) {
    const int64_t peak = corners[column + 1];
    for (int64_t row = corners[column]; row <= corners[column + 2]; ++row) {
      const int64_t foot = corners[row < peak ? column : column + 2];
      weights[row * dims[1] + column] =
          row == peak ? 1 : std::abs(static_cast<double>(row - foot) / static_cast<double>(peak - foot));
    }
  }
  return Tensors{Tensor::From(outputs[0].type, dims, weights)};
}

absl::StatusOr<Values> InferDft(const Call& call) {
  if (call.node.GetOr<int64_t>("inverse", 0) != 0 && call.node.GetOr<int64_t>("onesided", 0) != 0) {
    return Unsupported("runtimes differ on a one-sided inverse");
  }
  if (!call.inputs[0]->shape) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(const std::optional<int> axis, DftAxis(call));
  if (!axis) return Moved(call, UnknownShape(call.inputs[0]->shape->size()));
  Shape shape = *call.inputs[0]->shape;
  shape[*axis] = CountBins(call.node, DftLength(call, *axis));
  shape.back() = 2;
  return Moved(call, std::move(shape));
}

absl::StatusOr<Tensors> EvaluateDft(const Call& call, const Values& outputs) {
  const int axis = **DftAxis(call);
  const Tensor& x = TensorAt(call, 0);
  Ints perm = Iota(x.rank());
  std::rotate(perm.begin() + axis, perm.begin() + axis + 1, perm.end() - 1);
  const Ints dims = Permute(StaticDims(outputs[0]), perm);
  const Tensor signals =
      Transposed(x, perm).Reshaped({CountBetween(dims, 0, dims.size() - 2), x.dims()[axis], x.dims().back()});
  ASSIGN_OR_RETURN(const std::vector<double> values,
                   Transform(signals, DftLength(call, axis).constant(), dims.end()[-2],
                             call.node.GetOr<int64_t>("inverse", 0) != 0));
  return Tensors{Transposed(Tensor::From(x.type(), dims, values), InversePerm(perm))};
}

absl::StatusOr<Dim> FrameLength(const Call& call) {
  ASSIGN_OR_RETURN(const Shape window, ShapeOfRank(call, 2, 1));
  return call.input(2) == nullptr && call.input(3) != nullptr ? SymbolicScalar(*call.inputs[3]) : window[0];
}

absl::StatusOr<Values> InferStft(const Call& call) {
  // Exporters leave out the last axis of a real signal.
  const std::optional<Shape>& signal = call.inputs[0]->shape;
  if (!signal || signal->size() < 2) return Moved(call, UnknownShape(4));
  ASSIGN_OR_RETURN(const Dim length, FrameLength(call));
  const Dim step = SymbolicScalar(*call.inputs[1]);
  if (step.is_constant() && step.constant() < 1) return Invalid("the step is ", step.constant());
  const Dim room = (*signal)[1] - length;
  if (room.Highest() < 0) return Invalid("the signal is shorter than a frame of ", length.ToString());
  return Moved(call, Shape{(*signal)[0], FloorDiv(room, step) + 1, CountBins(call.node, length), 2});
}

absl::StatusOr<Tensors> EvaluateStft(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  const Ints dims = StaticDims(outputs[0]);
  const int64_t length = FrameLength(call)->constant();
  const int64_t parts = x.rank() == 3 ? x.dims()[2] : 1;
  if (x.rank() > 3 || parts != 1 || length < 1 ||
      (call.input(3) != nullptr && SymbolicScalar(*call.inputs[3]) != length))
    return UndefinedResult();
  const int64_t step = dims[1] > 1 ? SymbolicScalar(*call.inputs[1]).constant() : 0;
  Tensor frames = x.Strided({dims[0], dims[1], length}, {x.dims()[1], step, 1});
  if (call.input(2) != nullptr) {
    ASSIGN_OR_RETURN(frames, Apply("Mul", {frames, TensorAt(call, 2)}));
  }
  ASSIGN_OR_RETURN(const std::vector<double> values,
                   Transform(frames.Reshaped({dims[0] * dims[1], length, 1}), length, dims[2], /*inverse=*/false));
  return Tensors{Tensor::From(x.type(), dims, values)};
}

constexpr Op kFourierOps[] = {
    {"DFT", InferDft, EvaluateDft},
    {"BlackmanWindow", InferWindowFunction, EvaluateWindowFunction},
    {"HammingWindow", InferWindowFunction, EvaluateWindowFunction},
    {"HannWindow", InferWindowFunction, EvaluateWindowFunction},
    {"MelWeightMatrix", InferMelWeightMatrix, EvaluateMelWeightMatrix},
    {"STFT", InferStft, EvaluateStft},
};

}  // namespace

absl::Span<const Op> FourierOps() { return kFourierOps; }

}  // namespace untwist::internal
