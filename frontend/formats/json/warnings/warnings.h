// What a JSON graph may say, and its author is unlikely to mean.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "frontend/formats/json/syntax.h"
#include "ir/model.h"

namespace untwist::internal {

// A program that writes a graph repeats its mistake in every layer, so only the first few are kept.
class Warnings {
 public:
  void Add(absl::string_view place, absl::string_view cause) {
    if (++count_ <= kMost) lines_.push_back(absl::StrCat(place, ": ", cause));
  }

  std::vector<std::string> Lines() && {
    if (count_ > kMost) lines_.push_back(absl::StrCat("and ", count_ - kMost, " more"));
    return std::move(lines_);
  }

 private:
  static constexpr int kMost = 20;

  std::vector<std::string> lines_;
  int count_ = 0;
};

// Of `true` for a size, an axis or a version.
void WarnOfBooleans(const Json& json, Warnings& warnings);

// Of operators, domains, attributes and values that do not exist. `model` is as it was read, so that nodes are counted
// as in the file.
void WarnOfNames(const Model& model, bool is_verbatim, Warnings& warnings);

// Of declarations in the main graph that contradict inference. `model` has been completed.
void WarnOfTypes(const Model& model, Warnings& warnings);

}  // namespace untwist::internal
