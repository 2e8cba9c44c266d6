// What rounding may do to the values of a run.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "ir/datum.h"
#include "ir/run.h"

namespace untwist::internal {

struct Tolerance {
  double always = 0;   // An error up to this is rounding.
  double at_most = 0;  // One up to this may be, if jitter explains it.
};

// For two values that should be the same. `levels_may_differ`: rounding may have reached a quantizer.
Tolerance ToleranceFor(const Datum& want, const Datum& got, bool levels_may_differ);

// Raises the precision of `datum` to that of its own type.
void MarkPrecision(Datum& datum);

// Moves the results of arithmetic by a few units in their last place, as another order of the arithmetic might. What
// looks exact stays as it is, as does what follows from sizes and constants alone.
class Jitter {
 public:
  // The two directions, 1 and -1, move each element in opposite ways.
  explicit Jitter(int direction) : direction_(direction) {}

  void Move(Datum& datum);
  void Move(const RunningNode& running, Data& results);

 private:
  int direction_;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat.
};

// Follows one run of one graph.
class RoundingLog {
 public:
  explicit RoundingLog(bool watches_overflow) : watches_overflow_(watches_overflow) {}

  // Serves RunHooks::after, and marks the precision of `results`.
  void Add(const RunningNode& running, Data& results);

  // Whether finite operands gave an infinity, other than at a pole.
  bool has_overflowed() const { return has_overflowed_; }

  // Whether rounding may have moved a quantized value of this run by a level, against the run of `first`. That takes a
  // quantizer with nearly the same operand in both, before any whose operands differ outright.
  bool LevelsMayDifferFrom(const RoundingLog& first) const;

 private:
  // The operand of a quantizer, whatever the order of its elements.
  struct Operand {
    std::string kind;  // The operator, the type and the number of elements.
    uint64_t hash = 0;
    uint64_t levels = 0;  // The hash of the result.
    double sum = 0;       // Of the magnitudes, in steps of the quantizer.
    double squares = 0;
    double slack = 0;  // How far rounding may move those two, in proportion.
  };

  void AddQuantizer(const RunningNode& running, const Tensor& levels);

  bool watches_overflow_;
  bool has_overflowed_ = false;
  std::vector<Operand> operands_;
};

}  // namespace untwist::internal
