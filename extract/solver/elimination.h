// Bucket elimination: removes variables one by one, leaving a factor that says what each would cost at best.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "extract/solver/factor_graph.h"
#include "extract/solver/problem.h"
#include "extract/solver/table.h"

namespace untwist::internal::solver {

class Elimination {
 public:
  static constexpr int64_t kExact = std::numeric_limits<int64_t>::max();

  // Eliminates the variables of `order`. One whose factors would make a table of more than `table` entries is
  // eliminated from each of several groups of them apart (mini-buckets), which can only lower the cost. `problem` must
  // outlive this.
  Elimination(const Problem& problem, std::vector<int> order, int64_t table = kExact);

  // The least cost of the problem is this plus that of Rest(), or with mini-buckets at least as much.
  double constant() const { return constant_; }

  // The problem on the variables that remain, given `values` for all.
  Part Rest(const std::vector<int>& values) const;

  // Gives the eliminated variables their best values, given those of the rest. Ties keep what is in `values`. With
  // mini-buckets this is only a guess, which may be infeasible.
  void Decode(std::vector<int>& values) const;

  int64_t work() const { return work_; }

 private:
  using Bucket = std::vector<FactorRef>;

  // What a bucket leaves: a factor whose least entry is 0, and a constant.
  struct Message {
    FactorRef factor;
    double least;
  };

  void Place(FactorRef factor);
  void Send(Message message);
  Message Keep(Factor factor);
  size_t NumberOf(absl::Span<const double> costs);
  std::vector<Bucket> Group(const Bucket& bucket, int64_t table) const;
  void Eliminate(const Bucket& bucket, int variable);
  void EliminateApart(const std::vector<Bucket>& groups, int variable);

  absl::Span<const int> domains_;
  std::vector<int> order_;
  std::vector<size_t> ranks_;    // By variable: its place in `order_`, or the end of that.
  std::vector<Bucket> buckets_;  // By rank. Each factor is in that of its first variable.
  std::deque<std::vector<double>> tables_;
  double constant_ = 0;
  int64_t work_;

  // A network repeats its layers, and so its buckets. Here variables are numbered as a bucket meets them.
  absl::flat_hash_map<absl::string_view, size_t> numbers_;  // Of tables, by their bytes,
  absl::flat_hash_map<const double*, size_t> numbers_at_;   // and by their place.
  absl::flat_hash_map<std::vector<size_t>, Message> messages_;
};

}  // namespace untwist::internal::solver
