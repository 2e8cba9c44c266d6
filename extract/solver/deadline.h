// The moment after which a search only finishes what it must.
#pragma once

#include <atomic>
#include <optional>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace untwist::internal::solver {

class Deadline {
 public:
  // It passes after `time` from now, or once `interrupt` is true. Without either it never does.
  explicit Deadline(std::optional<absl::Duration> time = std::nullopt, const std::atomic<bool>* interrupt = nullptr)
      : end_(time ? std::optional(absl::Now() + *time) : std::nullopt), interrupt_(interrupt) {}

  // Ask only where the answer saves work, so that `has_cut_work` is true to its name.
  bool HasPassed() const {
    has_cut_work_ = has_cut_work_ || is_interrupted() || (end_ && absl::Now() >= *end_);
    return has_cut_work_;
  }

  bool has_cut_work() const { return has_cut_work_; }
  bool is_interrupted() const { return interrupt_ != nullptr && *interrupt_; }
  std::optional<absl::Duration> TimeLeft() const { return end_ ? std::optional(*end_ - absl::Now()) : std::nullopt; }

 private:
  std::optional<absl::Time> end_;
  const std::atomic<bool>* interrupt_;
  mutable bool has_cut_work_ = false;
};

}  // namespace untwist::internal::solver
