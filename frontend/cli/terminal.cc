#include "frontend/cli/terminal.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"

namespace untwist::internal {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool IsTerminal() { return isatty(STDERR_FILENO) != 0 && Variable("TERM") != "dumb"; }

}  // namespace

bool WantsColor() { return IsTerminal() && Variable("NO_COLOR").empty(); }

Progress::Progress(std::string activity, bool quiet) {
  if (!quiet && IsTerminal()) thread_ = std::thread(&Progress::Show, this, std::move(activity));
}

Progress::~Progress() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

void Progress::Show(const std::string& activity) {
  // Signals are for the main thread, which holds them back while it replaces files.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  std::unique_lock lock(mutex_);
  std::string line;
  for (int seconds = 1; !ended_.wait_for(lock, std::chrono::seconds(1), [&] { return has_ended_; }); ++seconds) {
    line = absl::StrCat(activity, "... ", seconds, " s");
    std::cerr << "\r" << line;
  }
  if (!line.empty()) std::cerr << "\r" << std::string(line.size(), ' ') << "\r";
}

}  // namespace untwist::internal
