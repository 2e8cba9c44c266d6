// A graph that passes rewrite in place. What a rewrite replaces is gone, and dead code goes with it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ir/infer.h"
#include "ir/model.h"
#include "ir/operation.h"

namespace untwist::internal {

// A stored constant is a Constant node with no attribute. A value that must keep its name, as an output must, has an
// unknown operator among its users. A node is *understood* if its operator is known, as is the rank on every port.
// Pointers to nodes last as long as the draft.
class Draft {
 public:
  static absl::StatusOr<Draft> Of(const Model& model);
  Model ToModel() const;

  int64_t opset() const { return shell_.opset(); }
  const Inference& inference() const { return inference_; }

  // These return copies, because an edit moves the values.
  Value value(const std::string& name) const { return inference_.values.at(name); }
  Shape shape(const std::string& name) const { return ShapeOf(inference_.values.at(name)); }
  std::optional<Tensor> Stored(const std::string& name) const;

  // Null unless it is an understood node.
  const Node* Producer(const std::string& name) const;

  // One for each use, and null where the user is not understood.
  std::vector<const Node*> Users(const std::string& name) const;
  size_t UseCount(const std::string& name) const;

  // Every node, in an order in which they can run.
  std::vector<const Node*> Nodes() const;

  // Visits each understood node that exists now and still does at its turn, and prunes after each.
  enum class Direction { kForward, kBackward };
  void Sweep(absl::FunctionRef<void(const Node&)> visit, Direction direction = Direction::kForward);

  std::string Store(Tensor tensor);

  // Adds a node of a known operator under new names, and returns those of its results.
  std::vector<std::string> Add(Node node, const Values& results);

  // Adds a node whose one result has this type and shape.
  std::string Add(Node node, DataType type, Shape shape);

  // The users of `from` read `to`, which must not depend on them.
  void Replace(const std::string& from, const std::string& to);

  // Removes the nodes that the edits have left unused.
  void Prune();

  // These only grow: the calls of Replace that changed something, and the bytes given to Store.
  int64_t changes() const { return changes_; }
  int64_t bytes_stored() const { return bytes_stored_; }

 private:
  struct Entry {
    Node node;
    bool is_understood = false;
    bool is_stored = false;
    bool is_removed = false;
  };

  Draft(const Model& model, Inference inference);

  std::string NewName();
  void Insert(Node node, bool is_stored);
  const Entry* EntryOf(const std::string& name) const;
  std::vector<int> Order() const;

  Model shell_;          // It has no nodes, and of the constants only the defaults of inputs.
  Inference inference_;  // Only the values and the facts are kept up.
  std::deque<Entry> entries_;
  absl::flat_hash_map<std::string, int> producers_;
  absl::flat_hash_map<std::string, std::vector<int>> users_;
  std::vector<int> suspects_;  // The nodes that may be unused.
  int64_t names_ = 0;
  int64_t changes_ = 0;
  int64_t bytes_stored_ = 0;
};

}  // namespace untwist::internal
