// The parts of an explanation in words, for the terminal and the page alike.
#pragma once

#include <string>
#include <vector>

#include "frontend/explain/explanation.h"

namespace untwist::internal {

using Sentence = std::vector<Mention>;

// One Transpose.
struct Entry {
  Mention subject;
  std::string graph;    // Its key.
  std::string details;  // What follows the subject in its title.
  std::vector<Sentence> reasons;
};

// Transposes with the same reasons, as each layer of a network has.
struct Group {
  std::string heading;  // What they have in common. Empty if the first entry says it all.
  std::vector<Entry> entries;
};

// Dearest first.
std::vector<Group> GroupsOfRemaining(const Explanation& explanation);

// Largest first. The heading has the reason.
std::vector<Group> GroupsOfRemoved(const Explanation& explanation);

std::string TextOf(const Advice& advice, const Explanation& explanation);
std::string TextOf(const Saving& saving);

// `text` with a capital and a full stop.
std::string AsSentence(std::string text);

}  // namespace untwist::internal
