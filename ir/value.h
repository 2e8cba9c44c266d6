// What is known of a value before the graph runs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/data_type.h"
#include "ir/dim.h"
#include "ir/tensor.h"

namespace untwist::internal {

struct Value {
  DataType type = DataType::kUndefined;  // Undefined if it is unknown, or the value is no tensor.
  std::optional<Shape> shape;            // Absent if the rank is unknown.
  std::optional<Tensor> tensor;          // The contents, if they are constant and stored or small.

  // The contents of a small int64, int32 or bool tensor that is computed from sizes, when `tensor` is absent. Some may
  // be Unknown.
  std::optional<std::vector<Dim>> symbolic;

  // Of a sequence that inference has followed: one value that tells what holds of every element, or none if it is
  // empty. Its sizes may be Unknown.
  std::shared_ptr<const std::vector<Value>> elements;

  static Value Of(Tensor tensor) {
    Value value{tensor.type(), ToShape(tensor.dims())};
    value.tensor = std::move(tensor);
    return value;
  }
};

// What holds of the sizes wherever the graph runs at all.
class Facts {
 public:
  // Records that the size `dim` is never 0, and so neither are its factors.
  void AssumePositive(const Dim& dim);

  // Whether the size `dim` is never 0.
  bool IsPositive(const Dim& dim) const;

  size_t size() const { return positive_.size(); }

 private:
  absl::flat_hash_set<Dim> positive_;
};

}  // namespace untwist::internal
