// What was saved, why each Transpose of a result is there, and what became of those of the input.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace untwist::internal {

// Words, which may name a node.
struct Mention {
  std::string text;
  std::string value;       // If they do: its first result, or the input or output.
  bool is_output = false;  // Whether they name the graph's output, and not the node that writes it.
};

// `Conv "stem"`: the operator, and the name of the node or else of its first result.
Mention MentionOf(const Node& node);

// Tells a graph from the others of its model, and stays the same as it is optimized.
std::string KeyOf(const Graph& graph);

// Something that keeps a tensor in its layout.
struct Holder {
  enum class Kind { kInput, kOutput, kOperator, kUnknownOperator, kMissingShape, kLimit };

  // Whether the Transpose is computed from it, it from the Transpose, or neither.
  enum class Place { kAbove, kBelow, kAside };

  Kind kind;
  Mention subject;
  std::string why;   // The rest of the sentence.
  std::string cure;  // What the user can declare, if anything.
  Place place = Place::kAbove;

  // Of an input or output: the order of its axes that would do, if there is one.
  Ints perm;
};

struct Remaining {
  Mention subject;
  std::string graph;   // Its key.
  std::string shapes;  // "[2,3] -> [3,2]"
  double cost = 0;
  bool is_of_attention = false;

  // The nearest that it would meet if it moved up or down the graph.
  std::vector<Holder> holders;

  // How much dearer, Reshapes aside, the cheapest graph is that transposes neither this tensor nor any new one.
  std::optional<double> alternative;
  std::vector<Mention> alternative_changes;  // The operators that would run differently there.

  std::string remark;  // If none of the above applies.
};

// A Transpose of the input that is gone from its place.
struct Removed {
  Mention subject;
  std::string graph;  // Its key.
  std::vector<std::string> rules;
  std::string remark;  // If it took no rule.
};

// An option that removes Transposes or saves cost.
struct Advice {
  std::string option;  // As it is typed: "--input-layout x:NCHW:NHWC".
  double saving = 0;
  int transposes = 0;  // How many fewer there would be.
  bool fuses_attention = false;
};

struct Saving {
  std::string cause;
  double nanoseconds = 0;
  std::map<std::string, int> nodes;  // How many fewer there are, by operator.
};

struct Explanation {
  std::string totals;  // As a table.
  std::vector<Saving> savings;
  std::vector<Remaining> remaining;  // Dearest first.
  std::vector<Removed> removed;      // In the input's order.
  std::vector<Advice> advice;
  bool costs_are_times = false;
};

// What `untwist explain` prints. Of Transposes that have the same reasons, it describes one.
std::string TextOf(const Explanation& explanation);

}  // namespace untwist::internal
