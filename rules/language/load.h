// Puts a graph into an e-graph.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/infer.h"
#include "ir/model.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// What the input looked like, so that what no rule improves can keep its name and form. Ids may not be canonical.
struct Source {
  struct Value {
    std::string name;
    Id id;
    Shape shape;
    bool is_stored = false;  // It was an initializer or a Constant node.
  };

  // A node that is an operation.
  struct Use {
    const Node* node;
    Term term;
    std::vector<Id> operands;
    std::vector<int> results;  // Indices of `values`; -1 for a result that is left out.
    std::optional<Spelling> form;
  };

  // A node that only rearranges `values[from]` into `values[to]`.
  struct Rearrangement {
    const Node* node;
    int from;
    int to;
    Layout layout;
    std::optional<Spelling> form;  // If its other operands are constant.
  };

  std::vector<Value> values;
  std::vector<Use> uses;
  std::vector<Rearrangement> rearrangements;

  // The values that must exist under their names: the outputs, what annotations name, and the results of operators of
  // other domains, which may have effects even if nothing reads them.
  std::vector<int> roots;
  std::vector<Id> effects;  // Such operators that have no result.
};

struct LoadOptions {
  LanguageOptions language;

  // Fixes every node that touches a tensor for which the opset may be unable to spell a Reshape. Without `allowzero`,
  // that is one with two sizes that can be 0.
  bool fix_unspellable = false;

  // Fixes the nodes that take the axis of directions from the result of an LSTM, GRU or RNN.
  bool fix_directions = false;

  // Fills in `ClassData::shapes`, for users' rules. So does a `wanted` operator, for its fusion.
  bool notes_shapes = false;

  // Whether the graph is the body of an If, Loop or Scan, so that anything may become of its outputs.
  bool is_body = false;
};

struct Loaded {
  TensorEGraph egraph;
  Source source;

  // The canonical classes of the roots, and then of the effects.
  std::vector<Id> Required() const;
};

// `model` must outlive the result.
Loaded Load(const Model& model, const Inference& inference, const LoadOptions& options);

}  // namespace untwist::internal
