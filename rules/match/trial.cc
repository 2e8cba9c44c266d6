#include "rules/match/trial.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "absl/strings/str_join.h"
#include "ir/ops/numeric.h"
#include "ir/run.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int kMostAttempts = 20'000;
constexpr int kEnoughTrials = 300;
constexpr int kHighestRank = 5;

class Sampler {
 public:
  explicit Sampler(const UserRule& rule) {
    for (const Expression* side : {&rule.left, &rule.right}) {
      side->ForEach([&](const Expression& part) {
        if (const auto* number = std::get_if<double>(&part.value)) landmarks_.push_back(*number);
      });
    }
  }

  // Operators need sizes and ranks that agree, so each attempt favours one of each. Small inputs come first, for the
  // sake of short counterexamples.
  Tensors Draw(size_t count, DataType type, int attempt) {
    const int ranks = 1 + std::min(attempt / 10, kHighestRank);
    const int rank = Below(ranks);
    const int size = 1 + Below(attempt < 100 ? 2 : 3);
    const bool has_one_size = Below(2) == 0;
    const double scale = std::pow(10, Below(3) - 1);
    Tensors tensors;
    for (size_t i = 0; i < count; ++i) {
      Ints dims(Below(3) > 0 ? rank : Below(ranks));
      int64_t elements = 1;
      for (int64_t& dim : dims) elements *= dim = has_one_size || Below(2) == 0 ? size : 1 + Below(3);
      const DataType own = i == 0 || Below(8) > 0 ? type : kOtherTypes[Below(std::size(kOtherTypes))];
      std::vector<double> values(elements);
      for (double& value : values) value = own == DataType::kBool ? Below(2) : Value(IsFloat(own) ? scale : 3);
      tensors.push_back(Tensor::From(own, std::move(dims), values));
    }
    return tensors;
  }

 private:
  // For conditions, indices and the values that they pick.
  static constexpr DataType kOtherTypes[] = {DataType::kBool, DataType::kInt64, DataType::kFloat32};

  int Below(size_t limit) { return static_cast<int>(random_() % limit); }

  // Rules tend to fail at 0, at ties, and around their own numbers.
  double Value(double scale) {
    if (Below(5) == 0) return landmarks_[Below(landmarks_.size())] * (Below(5) - 2);
    return scale * (Below(129) - 64) / 32;
  }

  std::mt19937 random_;
  std::vector<double> landmarks_ = {1};
};

// The values of both sides, if the rule applies to `inputs`.
std::optional<std::pair<Tensor, Tensor>> Evaluate(const UserRule& rule, const Tensors& inputs, int64_t opset) {
  TensorEGraph egraph({opset, kHighestRank});
  Bindings bindings;
  for (const Tensor& input : inputs) bindings.variables.push_back(AddShapedConstant(egraph, input));
  Tensors sides;
  for (const Expression* side : {&rule.left, &rule.right}) {
    const std::optional<Built> built = AddExpression(egraph, *side, bindings);
    const std::optional<Ints> dims = built ? ToInts(built->result.shape) : std::nullopt;
    if (!dims) return std::nullopt;
    Model model = {.graph = built->graph, .opsets = {{"", opset}}};
    for (int i = 0; i < std::ssize(inputs); ++i)
      model.graph.constants.push_back({NameOf(Expression::Variable{i}), inputs[i]});
    const absl::StatusOr<Tensors> results = RunModel(model, {});
    if (!results.ok()) return std::nullopt;
    sides.push_back(results->front());
  }
  if (sides[0].type() != sides[1].type() || sides[0].dims() != sides[1].dims()) return std::nullopt;
  return std::pair(sides[0], sides[1]);
}

bool Agree(const Tensor& left, const Tensor& right) {
  if (!IsFloat(left.type())) return left == right;
  const std::vector<double> wanted = left.To<double>();
  double largest = 0;
  for (const double value : wanted) largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  const double allowed = BitsOf(left.type()) > 16 ? 1e-3 * largest + 1e-5 : 3e-2 * largest + 1e-2;
  return std::ranges::equal(wanted, right.To<double>(), [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= allowed;
  });
}

std::string Show(const Tensor& tensor) {
  return absl::StrCat(NameOf(tensor.type()), "[", absl::StrJoin(tensor.dims(), ","), "] {",
                      IsReal(tensor.type()) ? absl::StrJoin(tensor.To<double>(), ", ") : "...", "}");
}

absl::Status Counterexample(const UserRule& rule, const Tensors& inputs, const std::pair<Tensor, Tensor>& sides) {
  std::string text = "it is false. With";
  for (size_t i = 0; i < inputs.size(); ++i) absl::StrAppend(&text, "\n  ", rule.variables[i], " = ", Show(inputs[i]));
  return Invalid(text, "\n\"from\" gives ", Show(sides.first), "\n\"to\" gives ", Show(sides.second));
}

absl::Status TryType(const UserRule& rule, DataType type, int64_t opset) {
  Sampler sampler(rule);
  int trials = 0;
  for (int attempt = 0; attempt < kMostAttempts && trials < kEnoughTrials; ++attempt) {
    const Tensors inputs = sampler.Draw(rule.variables.size(), type, attempt);
    const std::optional<std::pair<Tensor, Tensor>> sides = Evaluate(rule, inputs, opset);
    if (!sides) continue;
    if (!Agree(sides->first, sides->second)) return Counterexample(rule, inputs, *sides);
    ++trials;
  }
  if (trials > 0) return absl::OkStatus();
  return Invalid("it cannot be tried: no input was found, with ", rule.variables[0], " of ", NameOf(type),
                 ", on which both sides run and give one type and shape");
}

}  // namespace

absl::Status TryOnRandomInputs(const UserRule& rule, int64_t opset) {
  if (rule.IsOnTrust()) return absl::OkStatus();
  for (const DataType type : rule.types) RETURN_IF_ERROR(TryType(rule, type, opset));
  return absl::OkStatus();
}

}  // namespace untwist::internal
