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

// The size of the files of `input`, and of `result` in the same format. Nothing if `input` came from no file.
std::optional<FileBytes> FileBytesIfWritten(const Model& input, const Model& result);

// Of the model's file and its data files.
std::optional<int64_t> FileBytesOf(const Model& model);

struct SummaryRow {
  std::string label;
  std::string before;
  std::string after;
  std::string change;
  int trend;  // Negative if it fell.
};

// Estimated time, multiply-adds, bytes moved, nodes and file size.
std::vector<SummaryRow> TotalRows(const Report& report, std::optional<FileBytes> files);

// What those figures assume.
std::string AssumptionsOf(const Report& report);

// The operators whose number changed, all others in one row, and the cost.
std::vector<SummaryRow> DetailRows(const Report& report);

// Whether the result is proved optimal, and if not why.
std::string VerdictOf(const Report& report);

// For the terminal: the totals and what they assume.
std::string SummarizeTotals(const Report& report, std::optional<FileBytes> files);

// Likewise with the details and the verdict.
std::string Summarize(const Report& report, std::optional<FileBytes> files, bool color);

}  // namespace untwist::internal
