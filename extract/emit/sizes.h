// Emits the nodes that compute symbolic sizes when the graph runs.
#pragma once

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

  // The name of a one-dimensional int64 tensor that holds `sizes`.
  absl::StatusOr<std::string> Emit(const std::vector<Dim>& sizes);

 private:
  struct Place {
    std::string tensor;
    Shape shape;
    int64_t axis;
    bool preferred;
  };

  absl::StatusOr<std::string> Build(const std::vector<Dim>& sizes);
  absl::StatusOr<std::string> Compute(const Dim& size);
  absl::StatusOr<std::string> ComputeAtom(const Dim::Atom& atom);
  absl::StatusOr<std::string> Binary(const char* op, const Dim& left, const Dim& right);

  // How many of `sizes`, from the first, are neighbouring dimensions of one tensor.
  size_t RunLength(absl::Span<const Dim> sizes) const;
  std::string Read(const Place& place, int64_t count);
  std::string Cast(const std::string& name, DataType type);
  std::string Add(Node node);

  GraphBuilder& builder_;
  int64_t opset_;
  absl::flat_hash_map<Dim, Place> places_;
  std::vector<Dim> known_;  // The keys of `places_`, in order of arrival.
  absl::flat_hash_map<std::vector<Dim>, std::string> emitted_;
};

}  // namespace untwist::internal
