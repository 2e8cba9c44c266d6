// The report of a run, for programs and for people.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frontend/driver/optimize.h"

namespace untwist::internal {

// What --report writes. Its keys are public: see docs/command-line.md.
std::string ReportAsJson(const Report& report);

struct FileBytes {
  int64_t before;
  int64_t after;
};

struct SummaryRow {
  std::string label;
  std::string before;
  std::string after;
  int trend;  // Negative if it fell.
};

// The operators whose number changed, and all others in one row.
std::vector<SummaryRow> OperatorRows(const Report& report);
std::vector<SummaryRow> TotalRows(const Report& report, std::optional<FileBytes> files);

// Whether the result is proved optimal, and if not why.
std::string VerdictOf(const Report& report);

// The rows as a table for the terminal, and the verdict.
std::string Summarize(const Report& report, std::optional<FileBytes> files, bool color);

}  // namespace untwist::internal
