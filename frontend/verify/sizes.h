// Finds sizes at which a model can run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/infer.h"

namespace untwist::internal {

// A model whose inputs have fixed sizes and no defaults.
struct Sized {
  Model model;
  Inference inference;
  absl::flat_hash_map<std::string, int64_t> sizes;  // Those that were open, by name.
  std::string text;                                 // "batch=2, seq=5"
};

// Starts from small sizes, and repairs them by local search until inference finds no node that cannot run.
class SizeSearch {
 public:
  // The first kUsualStarts differ in kind. The others are larger, for models that run at none of those.
  static constexpr int kUsualStarts = 4;
  static constexpr int kStarts = 9;

  // Each tensor that `model` takes must have a rank. Inputs with defaults count as constants.
  explicit SizeSearch(Model model);

  bool has_open_sizes() const { return !symbols_.empty(); }

  // Sizes near start number `start`, or why the best that was tried cannot run.
  absl::StatusOr<Sized> Find(int start);

 private:
  struct Place {
    size_t input;
    size_t axis;
  };
  struct Symbol {
    std::string name;
    std::vector<Place> places;
    bool is_batch = false;
  };
  struct Attempt {
    Ints sizes;
    absl::StatusOr<Inference> inference;
    int progress = -1;  // How many nodes run before the one that cannot.
    const Node* obstacle = nullptr;
  };

  Ints Start(int start) const;
  Attempt Try(const Ints& sizes);
  bool IsAffordable(const Ints& sizes) const;
  Ints Candidates(const Attempt& attempt, int64_t floor) const;
  std::optional<Attempt> Improve(const Attempt& attempt, int64_t floor);
  void MakeDistinct(Attempt& attempt);

  Model model_;
  std::vector<int> positions_;  // Of each node in the order of running.
  std::vector<Symbol> symbols_;
  std::vector<std::vector<size_t>> moves_;  // Sets of symbols that may change together.
  int64_t repaired_to_ = 0;                 // The largest size that a repair has set.
  int64_t nodes_tried_ = 0;
};

}  // namespace untwist::internal
