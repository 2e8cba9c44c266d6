// Emits the nodes that compute symbolic sizes when the graph runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "extract/emit/graph_builder.h"
#include "ir/dim.h"

namespace untwist::internal {

// Sizes are read only from tensors that are emitted already, so no cycle can arise. Each is computed once.
class SizeEmitter {
 public:
  SizeEmitter(GraphBuilder& builder, int64_t opset) : builder_(builder), opset_(opset) {}

  // Tells of a tensor that sizes can be read from. A `preferred` one, such as an input, is not displaced by a later
  // one.
  void Offer(const std::string& name, const Shape& shape, bool preferred);

  // Tells what to call `sizes`, which must be a name that is claimed.
  void Reserve(const std::vector<Dim>& sizes, const std::string& name) { reserved_.try_emplace(sizes, name); }

  // The name of a one-dimensional int64 tensor that holds `sizes`.
  absl::StatusOr<std::string> Emit(const std::vector<Dim>& sizes);

 private:
  struct Place {
    std::string tensor;
    Shape shape;
    bool preferred;
  };

  // A tensor that has each of `sizes`.
  std::optional<Place> PlaceOfAll(absl::Span<const Dim> sizes) const;
  // One Shape serves a tensor. It gives just the first sizes that are read, where it can, until others are read too.
  std::string Read(const Place& place, const std::vector<Dim>& sizes);

  // These add all nodes but the last, which they return.
  absl::StatusOr<Node> Join(const std::vector<Dim>& sizes);
  absl::StatusOr<Node> Compute(const Dim& size);
  absl::StatusOr<Node> ComputeAtom(const Dim::Atom& atom);
  absl::StatusOr<Node> Binary(const char* op, const Dim& left, const Dim& right);

  std::string NameFor(const std::vector<Dim>& sizes);
  std::string Define(const std::vector<Dim>& sizes, Node node);
  std::string Cast(const std::string& name, DataType type);
  std::string Add(Node node);

  GraphBuilder& builder_;
  int64_t opset_;
  absl::flat_hash_map<Dim, Place> places_;
  std::vector<Dim> known_;  // The keys of `places_`, in order of arrival.
  absl::flat_hash_map<std::vector<Dim>, std::string> emitted_;
  absl::flat_hash_map<std::vector<Dim>, std::string> reserved_;
  absl::flat_hash_map<std::string, std::vector<Dim>> first_reads_;  // By tensor.
};

}  // namespace untwist::internal
