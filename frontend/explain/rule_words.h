// What each rule does, for people who do not know its name.
#pragma once

#include <string>
#include <vector>

namespace untwist::internal {

// "scales, shifts and biases were folded into weights". Empty for a user's rule.
std::string WordsFor(const std::string& rule);

// The words for `rules`, and their names in brackets.
std::string Described(const std::vector<std::string>& rules);

// Whether the rule only moves or composes layouts, which it does on the way to most other rules' matches.
bool OnlyMovesLayouts(const std::string& rule);

}  // namespace untwist::internal
