// Why each Transpose of a result is there, and what became of those of the input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace untwist::internal {

// Something that keeps a tensor in its layout.
struct Holder {
  enum class Kind { kInput, kOutput, kOperator, kUnknownOperator, kLimit };

  Kind kind;
  std::string value;  // The input or output, or the first result of the operator.
  std::string text;

  // Of an input or output: the order of its axes that would do, if there is one.
  Ints perm;
};

struct Remaining {
  std::string value;  // What it writes.
  std::string title;
  double cost = 0;

  // The nearest holders that it would meet if it moved up or down the graph.
  std::vector<Holder> above;
  std::vector<Holder> below;

  // How much dearer, Reshapes aside, the cheapest graph is that transposes neither this tensor nor any new one.
  std::optional<double> alternative;
  std::vector<std::string> alternative_changes;  // The operators that would run differently there.

  std::string remark;  // If none of the above applies.
};

// A Transpose of the input that is gone from its place.
struct Removed {
  std::string value;
  std::string title;
  std::vector<std::string> rules;
  std::string remark;  // If it took no rule.
};

// A change of the interface that pays.
struct Advice {
  std::string option;    // "--input-layout" or "--output-layout".
  std::string argument;  // "x:NCHW:NHWC"
  double saving = 0;
  int transposes = 0;  // How many fewer there would be.
};

struct Explanation {
  std::vector<Remaining> remaining;  // Dearest first.
  std::vector<Removed> removed;      // In the input's order.
  std::vector<Advice> advice;        // Best first.
};

// `Conv "stem"`: the operator, and the name of the node or else of its first result.
std::string TitleOf(const Node& node);

// The sentences that say why, one a line.
std::vector<std::string> ReasonsOf(const Remaining& transpose);
std::string ReasonOf(const Removed& transpose);
std::string TextOf(const Advice& advice);

// What `untwist explain` prints.
std::string TextOf(const Explanation& explanation);

}  // namespace untwist::internal
