// A problem in the form that the search works on.
//
// A set of nodes *derives* a class if it has a node of that class whose children it derives, without a cycle. The
// cheapest set that derives the roots has one node for each class, so it is the cheapest choice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/types/span.h"

namespace untwist::dag::internal {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr int kNone = -1;

// Indices of nodes.
using Nodes = std::vector<int>;

class Instance {
 public:
  // Add the nodes in the order of their classes, each with distinct children, and then call Finish().
  void Add(int eclass, double cost, absl::Span<const int> children);
  void Finish(int classes, std::vector<int> roots);

  int classes() const { return static_cast<int>(first_nodes_.size()) - 1; }
  int nodes() const { return static_cast<int>(costs_.size()); }
  int64_t size() const { return classes() + nodes() + std::ssize(children_); }
  const std::vector<int>& roots() const { return roots_; }
  const std::vector<double>& costs() const { return costs_; }

  // The nodes of a class are consecutive.
  int begin(int eclass) const { return first_nodes_[eclass]; }
  int end(int eclass) const { return first_nodes_[eclass + 1]; }

  int class_of(int node) const { return classes_[node]; }
  double cost(int node) const { return costs_[node]; }
  absl::Span<const int> children(int node) const { return Row(children_, first_children_, node); }

  // The nodes that have the class as a child.
  absl::Span<const int> users(int eclass) const { return Row(users_, first_users_, eclass); }

  double CostOf(const Nodes& nodes) const;

 private:
  static absl::Span<const int> Row(const std::vector<int>& items, const std::vector<int>& firsts, int row) {
    return {items.data() + firsts[row], static_cast<size_t>(firsts[row + 1] - firsts[row])};
  }

  std::vector<int> roots_;
  std::vector<int> classes_;
  std::vector<double> costs_;
  std::vector<int> first_nodes_;
  std::vector<int> first_children_ = {0};
  std::vector<int> children_;
  std::vector<int> first_users_;
  std::vector<int> users_;
};

// Derives the classes from the leaves up, the cheapest first.
struct Derivation {
  std::vector<int> best;       // By class: the node that derived it, or kNone.
  std::vector<double> values;  // By class: what that cost, or kInfinity.
  std::vector<int> order;      // The classes that were derived, each after the children of its best node.
};

enum class Combine {
  kSum,    // A node pays for all its children, so a value is the cost of a tree.
  kShare,  // It pays for a part of each, by how many classes use that.
  kMax,    // It pays for the dearest, so a value is a lower bound.
};

// `costs` is by node, and kInfinity leaves one out.
Derivation Derive(const Instance& instance, absl::Span<const double> costs, Combine combine);

// The nodes of `chosen`, which is by class and acyclic, that the roots need. Each comes after those of its children.
Nodes Needed(const Instance& instance, absl::Span<const int> chosen);

// A choice out of `nodes`, which derive the roots.
Nodes ChoiceFrom(const Instance& instance, const Nodes& nodes);

}  // namespace untwist::dag::internal
