// How long a search may go on.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "extract/dag/dag.h"

namespace untwist::dag::internal {

class Budget {
 public:
  explicit Budget(const Limits& limits) : limits_(limits), stage_end_(limits.work) {}

  void Spend(int64_t work) { spent_ += work; }
  int64_t spent() const { return spent_; }

  // Whether one of the limits is reached.
  bool IsOver() {
    constexpr int64_t kWorkBetweenChecks = 5000;
    if (!is_over_ && spent_ >= next_check_) {
      next_check_ = spent_ + kWorkBetweenChecks;
      is_over_ = spent_ >= limits_.work || (limits_.interrupt != nullptr && *limits_.interrupt) ||
                 (limits_.time && absl::FromChrono(std::chrono::steady_clock::now() - start_) >= *limits_.time);
    }
    return is_over_;
  }

  // A stage has a limit of its own.
  void BeginStage(int64_t work) { stage_end_ = spent_ + work; }
  bool IsStageOver() { return spent_ >= stage_end_ || IsOver(); }

 private:
  Limits limits_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int64_t spent_ = 0;
  int64_t stage_end_;
  int64_t next_check_ = 0;
  bool is_over_ = false;
};

}  // namespace untwist::dag::internal
