// Limits on the memory and the work of one run of both graphs.
#pragma once

#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "ir/infer.h"
#include "ir/run.h"

namespace untwist::internal {

// What a run may take for the values that it computes, at sizes that the user did not give.
inline constexpr int64_t kMemoryBudget = int64_t{2} << 30;

// Work counts the elements that nodes read and write, and this much for each node.
inline constexpr int64_t kWorkOfNode = 400;

// The least work that running both graphs takes, if the first has this inference.
int64_t LeastWork(const Inference& inference);

class Budget {
 public:
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

  Budget(int64_t bytes, int64_t work) : most_bytes_(bytes), most_work_(work) {}

  // Serves RunHooks::before. ResourceExhausted if the node does not fit.
  absl::Status Admit(const RunningNode& running);

  // Likewise, for making a tensor of `elements` that lives as long as the run.
  absl::Status AdmitInput(int64_t elements);

  // Counts those of `data` that the run computed as alive from now on.
  void Keep(const Data& data);

  int64_t work() const { return work_; }

 private:
  absl::Status Charge(int64_t work, double bytes);

  int64_t most_bytes_;
  int64_t most_work_;
  int64_t kept_bytes_ = 0;
  int64_t work_ = 0;
};

}  // namespace untwist::internal
