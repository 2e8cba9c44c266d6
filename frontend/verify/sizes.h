// Finds sizes at which a model can run.
#pragma once

#include <array>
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

// Starts from small sizes, and repairs them by local search until inference finds no node that cannot run. A size
// follows the others if its name is an expression of theirs, or if the graph broadcasts it with one.
class SizeSearch {
 public:
  // The first kUsualStarts differ in kind. The others are larger, for models that run at none of those.
  static constexpr int kUsualStarts = 4;
  static constexpr int kStarts = 9;

  // `model` is `original` with the sizes that are given, and `symbolic` is the inference of `original`. Each tensor
  // that `model` takes must have a rank. Inputs with defaults count as constants.
  SizeSearch(Model model, const Model& original, const Inference& symbolic);

  bool has_open_sizes() const { return !symbols_.empty(); }

  // Sizes near start number `start`, or why the best that was tried cannot run.
  absl::StatusOr<Sized> Find(int start);

  // For a model that runs at none of the sizes that inference allows: from now on, takes another size to be the sum of
  // a cache's and a third, as that of a mask is. False, with no such guess in force, once there is none left.
  bool GuessSum();

  // One size changed: that of a symbol, or only of those among its axes that the graph ties to each other.
  struct Change {
    size_t symbol;
    int64_t size;
    std::optional<size_t> group;
  };

  // Each symbol at `size`: first those that a Concat extends, as it does a cache, and batches last.
  std::vector<Change> EachAt(int64_t size) const;

  // For each name that may stand for two sizes, some of its axes at other sizes than they have in `base`.
  std::vector<Change> EachApart(const Sized& base) const;

  // `base` with `change`, and with what must follow it, if the model can run so. Adds what that takes to `work`.
  std::optional<Sized> Changed(const Sized& base, const Change& change, int64_t& work);

 private:
  struct Place {
    size_t input;
    size_t axis;
  };
  struct Symbol {
    std::string name;
    std::vector<Place> places;
    std::vector<size_t> groups;      // For each place. Those that the graph ties have one number, from 0 up.
    std::optional<size_t> follower;  // The group that the graph ties to the broadcast of the others.
    bool is_batch = false;
    bool is_extended = false;
    std::optional<Dim> formula;  // What it broadcasts with, in other symbols.
  };
  struct Attempt {
    Ints sizes;
    absl::StatusOr<Inference> inference;
    int progress = -1;  // How many nodes run before the one that cannot.
    const Node* obstacle = nullptr;
  };

  void FindSymbols(const Model& original, const Inference& symbolic);
  void FindRelations(const Inference& symbolic);
  void FindMoves();
  Ints Start(int start) const;
  Ints Settled(Ints sizes, const std::vector<size_t>& kept) const;
  Attempt Try(const Ints& sizes, const Change* apart = nullptr);
  absl::StatusOr<Sized> Finish(Attempt attempt) const;
  bool IsAffordable(const Ints& sizes) const;
  Ints Candidates(const Attempt& attempt, int64_t floor) const;
  std::optional<Attempt> Improve(const Attempt& attempt, int64_t floor);
  void MakeDistinct(Attempt& attempt);

  Model model_;
  std::vector<int> positions_;  // Of each node in the order of running.
  std::vector<Symbol> symbols_;
  absl::flat_hash_map<std::string, size_t> indices_;  // Of the symbols, by name.
  absl::flat_hash_map<std::string, int64_t> given_;   // The named sizes that are no longer open.
  absl::flat_hash_map<int, std::string> names_;       // Of inference's symbols, by their ids.
  std::vector<std::vector<size_t>> moves_;            // Sets of symbols that may change together.
  std::vector<std::array<size_t, 3>> sums_;           // A symbol and its two terms. The last is in force.
  bool is_guessing_ = false;
  int64_t repaired_to_ = 0;  // The largest size that a repair has set.
  int64_t nodes_tried_ = 0;
};

}  // namespace untwist::internal
