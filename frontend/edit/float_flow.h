// How the floats of one type flow through a graph and its bodies, seen as one graph.
#pragma once

#include <string>
#include <vector>

#include "ir/infer_scopes.h"
#include "ir/model.h"

namespace untwist::internal {

struct FloatFlow {
  // A value of the type.
  struct Wire {
    const Value* value;
    Graph* graph;  // Which defines it.
    int writer = -1;
    bool is_pinned = false;                // Whether something that we cannot edit knows it by name.
    std::vector<Declaration*> value_info;  // All that is about it.
  };

  // Where a step reads or writes a wire.
  struct Port {
    int wire;
    int position;  // Among the node's inputs or outputs.
    std::string* name;
    Declaration* declaration = nullptr;  // If it is an input or output of a graph.
  };

  // Ports that change their type together.
  struct Step {
    enum class Kind {
      kInput,  // Of the main graph.
      kOutput,
      kConstant,
      kNode,
      kPassage,  // One value's way into, around and out of an If, Loop or Scan.
    };

    Kind kind;
    Graph* graph;
    Node* node = nullptr;
    Constant* constant = nullptr;  // Also the default of an input.
    std::vector<Port> reads;
    std::vector<Port> writes;
    std::vector<const Value*> operands;  // Of a kNode, whatever their type. Null if left out.
    bool is_opaque = false;              // Whether we do not know its operator, or the type of a port.
  };

  std::vector<Graph*> graphs;  // Each before those inside it.
  std::vector<Wire> wires;
  std::vector<Step> steps;
};

// The result points into `scope`, which is of `model`, and into `model`, whose bodies become its own to edit.
FloatFlow FlowOf(DataType type, const InferredScope& scope, Model& model);

}  // namespace untwist::internal
