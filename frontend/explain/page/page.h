// One self-contained web page that shows what the optimizer did, and why.
#pragma once

#include <optional>
#include <string>

#include "frontend/api/report.h"
#include "frontend/explain/explain.h"

namespace untwist::internal {

std::string PageOf(const std::string& title, const Explained& explained, std::optional<FileBytes> files);

}  // namespace untwist::internal
