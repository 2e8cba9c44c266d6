// DFT and STFT. A last axis of 1 holds real numbers, and one of 2 complex ones.
#include <algorithm>
#include <complex>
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

absl::StatusOr<Values> InferMelWeightMatrix(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "output_datatype", DataType::kFloat32));
  return Values{{type, Shape{FloorDiv(SymbolicScalar(*call.inputs[1]), 2) + 1, SymbolicScalar(*call.inputs[0])}}};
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
    {"BlackmanWindow", InferWindowFunction},
    {"HammingWindow", InferWindowFunction},
    {"HannWindow", InferWindowFunction},
    {"MelWeightMatrix", InferMelWeightMatrix},
    {"STFT", InferStft, EvaluateStft},
};

}  // namespace

absl::Span<const Op> FourierOps() { return kFourierOps; }

}  // namespace untwist::internal
