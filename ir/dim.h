// Symbolic integers, for sizes that are known only when the graph runs.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/hash/hash.h"
#include "absl/types/span.h"

namespace untwist::internal {

// A polynomial over atoms, in a normal form: where two Dims compare equal, they are equal at every size. Dims that
// differ may still be equal at some sizes. Arithmetic that overflows, or grows past a few dozen terms, is Unknown.
class Dim {
 public:
  struct Atom;
  using AtomPtr = std::shared_ptr<const Atom>;
  struct Term {
    int64_t coefficient;
    absl::InlinedVector<AtomPtr, 3> atoms;  // Sorted by key; a power repeats its atom.
  };
  using Terms = absl::InlinedVector<Term, 2>;

  // No symbol is larger than this.
  static constexpr int64_t kLargestSymbol = std::numeric_limits<int32_t>::max();

  Dim(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)

  // A size from 0 to kLargestSymbol, identified by `id`. `from_input`: a graph input has it as a dimension.
  static Dim Symbol(int id, std::string name, bool from_input);

  // A value that cannot be expressed. It absorbs all arithmetic. Inference replaces it by a new symbol, so test for it
  // before trusting `==` on the results of arithmetic.
  static Dim Unknown();

  bool is_constant() const { return terms_ == nullptr; }
  bool is_unknown() const { return terms_ != nullptr && terms_->empty(); }

  // The whole value if `is_constant()`, else what is added to `terms()`.
  int64_t constant() const { return constant_; }
  absl::Span<const Term> terms() const { return is_constant() ? absl::Span<const Term>() : *terms_; }

  // Bounds on the value at any size. The limits of int64_t stand for "unbounded".
  int64_t Lowest() const { return is_constant() ? constant_ : Bounds().lowest; }
  int64_t Highest() const { return is_constant() ? constant_ : Bounds().highest; }

  // The value when each symbol has the value that `symbol` gives it.
  double Evaluate(absl::FunctionRef<double(const Atom&)> symbol) const;

  // Calls `visit` on each symbol inside.
  void ForEachSymbol(absl::FunctionRef<void(const Atom&)> visit) const;

  std::string ToString() const;

  // The product of the atoms of `term` and its coefficient.
  static Dim Of(Term term);

  // The sum of `terms`, which may be in any order.
  static Dim Sum(Terms terms);

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b) {
    int64_t product = 0;
    const bool is_plain =
        a.is_constant() && b.is_constant() && !__builtin_mul_overflow(a.constant_, b.constant_, &product);
    return is_plain ? product : Multiply(a, b);
  }
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || SameTerms(a, b));
  }

  template <typename H>
  friend H AbslHashValue(H state, const Dim& dim) {
    return H::combine(std::move(state), dim.constant_, dim.is_constant() ? 0 : dim.HashTerms());
  }

 private:
  struct Interval {
    int64_t lowest;
    int64_t highest;
  };

  Interval Bounds() const;
  static Dim Multiply(const Dim& a, const Dim& b);
  static bool SameTerms(const Dim& a, const Dim& b);
  size_t HashTerms() const;

  int64_t constant_;
  std::shared_ptr<const Terms> terms_;
};

struct Dim::Atom {
  enum class Kind { kSymbol, kFloorDiv, kMin, kMax, kBroadcast };

  Kind kind;
  std::string key;  // Identifies the atom.
  int64_t lowest;
  int64_t highest;
  Dim left, right;  // Of all but a symbol. A kFloorDiv has left >= 0, so truncation computes it.
  // Only of a symbol: the arguments of Dim::Symbol.
  int id = 0;
  std::string name;
  bool from_input = false;
  size_t hash = absl::HashOf(key);
};

// The atom that `dim` is, if it is exactly one of that kind. Otherwise null.
const Dim::Atom* AsAtom(const Dim& dim, Dim::Atom::Kind kind);

// q such that a = b * q as polynomials, if there is one.
std::optional<Dim> ExactDiv(const Dim& a, const Dim& b);

// floor(a / b), wherever b is not 0. Unknown unless b is known not to be negative.
Dim FloorDiv(const Dim& a, const Dim& b);

Dim Min(const Dim& a, const Dim& b);
Dim Max(const Dim& a, const Dim& b);

// The size that a and b broadcast to, wherever they do. Nothing if they never do.
std::optional<Dim> Broadcast(const Dim& a, const Dim& b);

// Whether a <= b at every size.
bool AtMost(const Dim& a, const Dim& b);

using Shape = std::vector<Dim>;

Dim Product(absl::Span<const Dim> dims);
Shape ToShape(absl::Span<const int64_t> dims);

// The values of `dims`, if all are constant.
std::optional<std::vector<int64_t>> ToInts(absl::Span<const Dim> dims);

// "[batch,3,2*seq+1]"
std::string ToString(absl::Span<const Dim> dims);

}  // namespace untwist::internal
