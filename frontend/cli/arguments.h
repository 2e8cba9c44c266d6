// The command line, parsed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/api/request.h"

namespace untwist::internal {

struct Arguments {
  enum class Command { kOptimize, kExplain, kConvert, kVerify, kExtract, kInspect };

  Command command = Command::kOptimize;
  std::string input;
  std::string output;  // Of kVerify, the second graph.
  std::vector<std::string> inspected;
  Request request;
  bool external_data = false;
  bool quiet = false;

  // Other files to write.
  std::string report;
  std::string html;
  std::string dot;
  std::string egraph;
};

// Nothing if `words`, which lack the program's name, ask for the help or the version. That is then printed.
absl::StatusOr<std::optional<Arguments>> ParseArguments(const std::vector<std::string>& words);

}  // namespace untwist::internal
