// Tries a user's rule on seeded random inputs.
#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "absl/strings/str_join.h"
#include "ir/ops/numeric.h"
#include "ir/ops/schema.h"
#include "ir/run.h"
#include "ir/status.h"
#include "rules/match/user_rule.h"

namespace untwist::internal {
namespace {

constexpr int kMostAttempts = 20'000;
constexpr int kEnoughTrials = 300;
constexpr int kHighestRank = 5;

class Sampler {
 public:
  Sampler(const UserRule& rule, int64_t opset) : variables_(rule.left.Variables()) {
    for (const Expression* side : {&rule.left, &rule.right}) {
      for (const Expression::Call* call : side->Calls()) {
        for (const auto& [name, variable] : call->variables)
          kinds_[variable] = SchemaOf(call->node)->FindAttribute(name, opset)->kind;
        for (const Expression& operand : call->operands) {
          if (const auto* number = std::get_if<double>(&operand.value)) landmarks_.push_back(*number);
        }
      }
    }
  }

  // Operators need sizes and ranks that agree, so each attempt favours one of each. Small inputs come first, for the
  // sake of short counterexamples.
  Bindings Draw(DataType type, int attempt) {
    const int ranks = 1 + std::min(attempt / 10, kHighestRank);
    const int rank = Below(ranks);
    const int size = 1 + Below(attempt < 100 ? 2 : 3);
    const bool has_one_size = Below(2) == 0;
    const double scale = std::pow(10, Below(3) - 1);
    Bindings bindings;
    for (size_t i = 0; i < variables_.size(); ++i) {
      Ints dims(Below(3) > 0 ? rank : Below(ranks));
      int64_t elements = 1;
      for (int64_t& dim : dims) elements *= dim = has_one_size || Below(2) == 0 ? size : 1 + Below(3);
      const DataType own = i == 0 || Below(8) > 0 ? type : kOtherTypes[Below(std::size(kOtherTypes))];
      std::vector<double> values(elements);
      for (double& value : values) value = own == DataType::kBool ? Below(2) : Value(IsFloat(own) ? scale : 3);
      bindings.values[variables_[i]] = Shaped::Of(Tensor::From(own, std::move(dims), values));
    }
    for (const auto& [name, kind] : kinds_) {
      Attribute::Value& value = bindings.attributes[name];
      if (kind == AttributeKind::kInt) value = int64_t{Below(4) - 1};
      if (kind == AttributeKind::kFloat) value = static_cast<float>(Value(1));
      if (kind == AttributeKind::kInts && Below(2) == 0) value = Ints{Below(4) - 1};
    }
    return bindings;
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

  std::vector<std::string> variables_;
  std::map<std::string, AttributeKind> kinds_;  // Of those that are attributes.
  std::mt19937 random_;
  std::vector<double> landmarks_ = {1};
};

std::optional<Tensor> ValueOfSide(const Expression& side, const Bindings& bindings, int64_t opset) {
  const std::optional<Model> model = ModelOf(TensorEGraph({opset, kHighestRank}), side, bindings);
  const absl::StatusOr<Tensors> results = model ? RunModel(*model, {}) : Unsupported();
  return results.ok() ? std::optional(results->front()) : std::nullopt;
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

absl::Status TryType(const UserRule& rule, DataType type, int64_t opset) {
  Sampler sampler(rule, opset);
  int trials = 0;
  for (int attempt = 0; attempt < kMostAttempts && trials < kEnoughTrials; ++attempt) {
    const Bindings inputs = sampler.Draw(type, attempt);
    const std::optional<Tensor> left = ValueOfSide(rule.left, inputs, opset);
    const std::optional<Tensor> right = left ? ValueOfSide(rule.right, inputs, opset) : std::nullopt;
    if (!right || left->type() != right->type() || left->dims() != right->dims()) continue;
    ++trials;
    if (Agree(*left, *right)) continue;
    std::string text = "it is false. With";
    for (const auto& [name, value] : inputs.values) absl::StrAppend(&text, "\n  ", name, " = ", Show(*value.literal));
    return Invalid(text, "\n\"from\" gives ", Show(*left), "\n\"to\" gives ", Show(*right));
  }
  if (trials > 0) return absl::OkStatus();
  return Invalid("it cannot be tried: no input was found, with ", rule.left.Variables()[0], " of ", NameOf(type),
                 ", on which both sides run and give one type and shape");
}

}  // namespace

absl::Status TryOnRandomInputs(const UserRule& rule, int64_t opset) {
  if (rule.IsOnTrust()) return absl::OkStatus();
  for (const DataType type : rule.types) RETURN_IF_ERROR(TryType(rule, type, opset));
  return absl::OkStatus();
}

}  // namespace untwist::internal
