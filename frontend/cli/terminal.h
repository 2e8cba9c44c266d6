// What only a person at a terminal should see.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace untwist::internal {

// Whether standard error is a terminal, and NO_COLOR does not forbid colour there.
bool WantsColor();

// While it lives, and once the work has taken a second, a terminal shows what is being done and for how long.
class Progress {
 public:
  Progress(std::string activity, bool quiet);
  ~Progress();

 private:
  void Show(const std::string& activity);

  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread thread_;
};

}  // namespace untwist::internal
