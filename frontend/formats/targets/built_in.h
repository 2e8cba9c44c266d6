// The target files in this folder, as the build embeds them.
#pragma once

#include <map>
#include <string>

namespace untwist::internal {

// The text of each, by its name.
std::map<std::string, std::string> BuiltInTargets();

}  // namespace untwist::internal
