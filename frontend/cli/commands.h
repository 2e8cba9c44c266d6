// The command line.
#pragma once

#include <string>
#include <vector>

namespace untwist::internal {

// Does what `words` ask, which lack the program's name, and returns the exit code.
int RunCommandLine(const std::vector<std::string>& words);

}  // namespace untwist::internal
