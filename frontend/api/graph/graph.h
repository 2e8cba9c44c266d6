// Between the public Graph and Tensor and the internal ones.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/model.h"
#include "untwist/untwist.h"

namespace untwist::internal {

struct TensorAccess {
  static untwist::Tensor Wrap(Tensor tensor) {
    return untwist::Tensor(std::make_shared<const Tensor>(std::move(tensor)));
  }
  static const std::shared_ptr<const Tensor>& Unwrap(const untwist::Tensor& tensor) { return tensor.tensor_; }
};

absl::StatusOr<Model> ModelFromGraph(const untwist::Graph& graph, std::vector<std::string>* warnings);

// An error names what a Graph cannot hold.
absl::StatusOr<untwist::Graph> ModelToGraph(const Model& model);

}  // namespace untwist::internal
