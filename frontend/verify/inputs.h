// Seeded values for the inputs of a model.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/verify/budget.h"
#include "frontend/verify/landmarks.h"
#include "ir/infer.h"
#include "ir/run.h"

namespace untwist::internal {

// The inputs that a caller can feed, and the defaults that some of them have.
std::vector<Declaration> InputsOf(const Model& model);
Feeds DefaultsOf(const Model& model);

// Ranges of values, from the one that shows the most to those that more graphs can take.
enum class Spread { kSigned, kBelowOne, kAboveOne, kZeroIntegers };
inline constexpr Spread kSpreads[] = {Spread::kSigned, Spread::kBelowOne, Spread::kAboveOne, Spread::kZeroIntegers};

// How the values of one run are drawn.
struct Sampling {
  int seed = 0;
  Spread spread = Spread::kSigned;
  double scale = 1;  // Of the floats.

  // Which inputs take their landmarks, and the neighbours of those. In round 0 they take them in order, and no index
  // is negative. Later rounds draw them at random.
  enum class Aim { kNone, kIntegers, kAll };
  Aim aim = Aim::kNone;
  int round = 0;
};

// What a graph does with an integer input.
struct IntegerUse {
  std::optional<int64_t> table;  // The size of the smallest axis that it indexes.
  bool is_mask = false;          // Whether it is cast to floats or truth values.
};

class Sampler {
 public:
  // The first n single truth values, up to this many, take every combination over the first 2^n seeds.
  static constexpr int kMostFlags = 3;

  explicit Sampler(const Sampling& sampling) : sampling_(sampling), random_(sampling.seed) {}

  absl::StatusOr<Tensor> Sample(DataType type, const Ints& dims, const IntegerUse& use = {});

  // `tensor` with landmarks of the input `name` among its elements, if the sampling aims at such an input.
  Tensor Aimed(const Tensor& tensor, const std::string& name, const IntegerUse& use, const Landmarks& landmarks);

  // The floats of `tensor`, each changed by up to a quarter.
  Tensor Perturb(const Tensor& tensor);

  // In [low, high).
  double Uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(random_() >> 11) * 0x1p-53;
  }

 private:
  double NextFloat();
  int64_t NextFlag();
  int64_t NextInteger(DataType type, const IntegerUse& use, bool is_count);
  int64_t Between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }

  Sampling sampling_;
  unsigned flags_ = 0;  // Given so far.
  std::mt19937_64 random_;
};

// Values for all inputs of `model`, whose sizes must be fixed.
absl::StatusOr<absl::flat_hash_map<std::string, Datum>> SampleInputs(const Model& model, const Inference& inference,
                                                                     const Landmarks& landmarks, Sampler& sampler,
                                                                     Budget& budget);

}  // namespace untwist::internal
