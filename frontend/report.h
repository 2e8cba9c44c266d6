// The report of a run, for programs and for people.
#pragma once

#include <string>

#include "frontend/optimize.h"

namespace untwist::internal {

// What --report writes. Its keys are public: see docs/command-line.md.
std::string ReportAsJson(const Report& report);

// A few lines for the terminal.
std::string Summarize(const Report& report);

}  // namespace untwist::internal
