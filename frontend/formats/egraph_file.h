// E-graphs in the JSON format that egg, egglog and extraction-gym share. docs/extraction.md has the format.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "extract/dag/dag.h"

namespace untwist::internal {

struct EGraphFile {
  dag::Problem problem;
  std::vector<std::string> node_names;
  std::vector<std::string> class_names;
};

// Subsumed nodes are left out. extract/dag/json.h has the writer.
absl::StatusOr<EGraphFile> ParseEGraph(absl::string_view text);

// Errors start with the path.
absl::StatusOr<EGraphFile> ReadEGraph(const std::string& path);

// What `untwist extract` prints.
std::string ChoiceAsJson(const EGraphFile& file, const dag::Choice& choice);

}  // namespace untwist::internal
