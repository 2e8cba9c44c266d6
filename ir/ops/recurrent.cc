// RNN, GRU and LSTM.
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/matrix.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

bool IsBatchFirst(const Node& node) { return node.GetOr<int64_t>("layout", 0) != 0; }

absl::StatusOr<Values> InferRecurrent(const Call& call) {
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 3));
  ASSIGN_OR_RETURN(const Shape recurrence, ShapeOfRank(call, 2, 3));
  const auto given = call.node.GetOr<int64_t>("hidden_size", 0);
  const Dim hidden = given > 0 ? Dim(given) : recurrence[2];
  const Dim directions = call.node.GetOr<std::string>("direction", "") == "bidirectional" ? 2 : 1;
  const bool batch_first = IsBatchFirst(call.node);
  const DataType type = call.inputs[0]->type;
  const Value all{type, batch_first ? Shape{x[0], x[1], directions, hidden} : Shape{x[0], directions, x[1], hidden}};
  const Value last{type, batch_first ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden}};
  return Listed<Value>(call.node, {all, last, last});
}

enum Input { kX, kWeights, kRecurrence, kBias, kLengths, kHidden, kCell, kPeepholes };

using Vector = std::vector<double>;
using Activation = double (*)(double);

struct Sizes {
  int64_t steps, batch, features, directions, hidden, gates;

  int64_t width() const { return gates * hidden; }
};

absl::StatusOr<std::vector<Activation>> ActivationsOf(const Node& node, int64_t directions) {
  std::vector<std::string> names;
  for (int64_t i = 0; i < directions; ++i) {
    if (node.op != "RNN") names.emplace_back("Sigmoid");
    names.insert(names.end(), node.op == "LSTM" ? 2 : 1, "Tanh");
  }
  const std::vector<std::string> given = node.GetOr("activations", names);
  if (given.size() != names.size()) return Unsupported("there are ", given.size(), " activations");
  std::vector<Activation> activations;
  for (const std::string& name : given) {
    if (name == "Sigmoid") {
      activations.push_back([](double x) { return 1 / (1 + std::exp(-x)); });
    } else if (name == "Tanh") {
      activations.push_back([](double x) { return std::tanh(x); });
    } else if (name == "Relu") {
      activations.push_back([](double x) { return x < 0 ? 0 : x; });
    } else {
      return Unsupported("activation ", Quoted(name));
    }
  }
  return activations;
}

// One direction of a layer.
struct Cell {
  const Node& node;
  const Sizes& sizes;
  const double* recurrence;  // [gates * hidden, hidden]
  const double* bias;        // That of the input, and then that of the recurrence.
  const double* peepholes;
  const Activation* activations;

  // The recurrence's share of one gate.
  Vector Recur(int64_t gate, const double* hidden) const {
    const int64_t n = sizes.hidden;
    Vector sums(n);
    MultiplyMatrices(recurrence + gate * n * n, hidden, n, n, 1, sums.data());
    for (int64_t i = 0; i < n; ++i) sums[i] += bias[sizes.width() + gate * n + i];
    return sums;
  }

  // `x` is the step's input times the weights.
  void Step(const double* x, double* hidden, double* cell) const {
    const int64_t n = sizes.hidden;
    Vector gates(sizes.width());
    for (int64_t i = 0; i < sizes.width(); ++i) gates[i] = x[i] + bias[i];
    for (int64_t gate = 0; gate < (node.op == "GRU" ? 2 : sizes.gates); ++gate) {
      const Vector sums = Recur(gate, hidden);
      for (int64_t i = 0; i < n; ++i) gates[gate * n + i] += sums[i];
    }
    if (node.op == "RNN") std::ranges::transform(gates, hidden, activations[0]);
    if (node.op == "GRU") StepGru(gates, hidden);
    if (node.op == "LSTM") StepLstm(gates, hidden, cell);
  }

  // The gates are update, reset and candidate.
  void StepGru(const Vector& gates, double* hidden) const {
    const int64_t n = sizes.hidden;
    const bool resets_last = node.GetOr<int64_t>("linear_before_reset", 0) != 0;
    Vector reset(hidden, hidden + n);
    for (int64_t i = 0; !resets_last && i < n; ++i) reset[i] *= activations[0](gates[n + i]);
    const Vector sums = Recur(2, reset.data());
    for (int64_t i = 0; i < n; ++i) {
      const double update = activations[0](gates[i]);
      const double recalled = resets_last ? sums[i] * activations[0](gates[n + i]) : sums[i];
      hidden[i] = (1 - update) * activations[1](gates[2 * n + i] + recalled) + update * hidden[i];
    }
  }

  // The gates are input, output, forget and candidate.
  void StepLstm(const Vector& gates, double* hidden, double* cell) const {
    const int64_t n = sizes.hidden;
    for (int64_t i = 0; i < n; ++i) {
      const auto open = [&](int64_t gate) {
        return activations[0](gates[gate * n + i] + peepholes[gate * n + i] * cell[i]);
      };
      cell[i] = open(2) * cell[i] + open(0) * activations[1](gates[3 * n + i]);
      hidden[i] = open(1) * activations[2](cell[i]);
    }
  }
};

// Input `index`, with any batch as its second axis. It must then have `dims`, and is `fallback` if left out.
absl::StatusOr<Vector> Operand(const Call& call, Input index, const Ints& dims, double fallback = 0) {
  if (call.input(index) == nullptr) return Vector(*CountElements(dims), fallback);
  Tensor tensor = TensorAt(call, index);
  if (IsBatchFirst(call.node) && index >= kHidden && tensor.rank() == 3) tensor = Transposed(tensor, {1, 0, 2});
  if (tensor.dims() != dims || !IsReal(tensor.type()))
    return Unsupported("input ", static_cast<int>(index), " does not fit");
  return tensor.To<double>();
}

// Each step's input times the weights: [directions, steps * batch, gates * hidden].
absl::StatusOr<Vector> Projected(const Call& call, const Tensor& x, const Sizes& sizes) {
  const Tensor& weights = TensorAt(call, kWeights);
  if (weights.dims() != Ints{sizes.directions, sizes.width(), sizes.features}) return Invalid("the weights do not fit");
  ASSIGN_OR_RETURN(const Tensor product, Apply("MatMul", {x.Reshaped({sizes.steps * sizes.batch, sizes.features}),
                                                          Transposed(weights, {0, 2, 1})}));
  return product.To<double>();
}

absl::StatusOr<Tensors> EvaluateRecurrent(const Call& call, const Values& outputs) {
  const Node& node = call.node;
  const DataType type = outputs[0].type;
  const auto direction = node.GetOr<std::string>("direction", "forward");
  if (!IsFloat(type)) return UnsupportedType(type);
  if (node.Find("clip") != nullptr || node.GetOr<int64_t>("input_forget", 0) != 0 || TensorAt(call, kX).size() == 0 ||
      (direction != "forward" && direction != "reverse" && direction != "bidirectional")) {
    return UndefinedResult();
  }
  const Tensor x = IsBatchFirst(node) ? Transposed(TensorAt(call, kX), {1, 0, 2}) : TensorAt(call, kX);
  const Sizes sizes = {x.dims()[0],
                       x.dims()[1],
                       x.dims()[2],
                       direction == "bidirectional" ? 2 : 1,
                       StaticDims(outputs[0])[3],
                       node.op == "LSTM"  ? 4
                       : node.op == "GRU" ? 3
                                          : 1};
  const auto [steps, batch, features, directions, n, gates] = sizes;
  ASSIGN_OR_RETURN(const std::vector<Activation> activations, ActivationsOf(node, directions));
  ASSIGN_OR_RETURN(const Vector recurrence, Operand(call, kRecurrence, {directions, gates * n, n}));
  ASSIGN_OR_RETURN(const Vector bias, Operand(call, kBias, {directions, 2 * gates * n}));
  ASSIGN_OR_RETURN(const Vector peepholes, Operand(call, kPeepholes, {directions, 3 * n}));
  ASSIGN_OR_RETURN(const Vector lengths, Operand(call, kLengths, {batch}, static_cast<double>(steps)));
  ASSIGN_OR_RETURN(Vector hidden, Operand(call, kHidden, {directions, batch, n}));
  ASSIGN_OR_RETURN(Vector cells, Operand(call, kCell, {directions, batch, n}));
  ASSIGN_OR_RETURN(const Vector projected, Projected(call, x, sizes));

  Vector all(steps * directions * batch * n);
  for (int64_t row = 0; row < directions * batch; ++row) {
    const int64_t way = row / batch;
    if (!(lengths[row % batch] >= 0 && lengths[row % batch] <= static_cast<double>(steps))) {
      return Invalid("a sequence length is not between 0 and ", steps);
    }
    const auto length = static_cast<int64_t>(lengths[row % batch]);
    if (length == 0) return UndefinedResult();
    const Cell cell = {node,
                       sizes,
                       &recurrence[way * gates * n * n],
                       &bias[way * 2 * gates * n],
                       &peepholes[way * 3 * n],
                       &activations[way * activations.size() / directions]};
    for (int64_t i = 0; i < length; ++i) {
      const int64_t step = way == 1 || direction == "reverse" ? length - 1 - i : i;
      cell.Step(&projected[((way * steps + step) * batch + row % batch) * gates * n], &hidden[row * n],
                &cells[row * n]);
      std::copy_n(&hidden[row * n], n, &all[(step * directions * batch + row) * n]);
    }
  }
  Tensors results = {Tensor::From(type, {steps, directions, batch, n}, all),
                     Tensor::From(type, {directions, batch, n}, hidden),
                     Tensor::From(type, {directions, batch, n}, cells)};
  for (size_t i = 0; IsBatchFirst(node) && i < results.size(); ++i) {
    results[i] = Transposed(results[i], i == 0 ? Ints{2, 0, 1, 3} : Ints{1, 0, 2});
  }
  return Listed(node, std::move(results));
}

constexpr Op kRecurrentOps[] = {
    {"RNN", InferRecurrent, EvaluateRecurrent},
    {"GRU", InferRecurrent, EvaluateRecurrent},
    {"LSTM", InferRecurrent, EvaluateRecurrent},
};

}  // namespace

absl::Span<const Op> RecurrentOps() { return kRecurrentOps; }

}  // namespace untwist::internal
