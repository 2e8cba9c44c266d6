#include "extract/solver/order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <queue>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

// Logarithms are in fixed point, so that sums can be undone exactly.
constexpr double kLogScale = 1 << 20;
double ScaledLog(int64_t size) { return std::log2(static_cast<double>(size)) * kLogScale; }

// Two variables are neighbours if they share a factor. Each change of an edge updates the scores, in time proportional
// to the smaller of two degrees, so a hub costs nothing to those around it.
class InteractionGraph {
 public:
  InteractionGraph(const Problem& problem, const Budget& budget, const Heuristic& heuristic)
      : budget_(budget),
        heuristic_(heuristic),
        largest_table_(std::ceil(ScaledLog(budget.table))),
        vertices_(problem.domains.size()) {
    for (int v = 0; v < vertices_.size(); ++v) {
      vertices_[v].domain = problem.domains[v];
      vertices_[v].log_table = vertices_[v].log_domain = ScaledLog(problem.domains[v]);
      Touch(v);
    }
    edges_.reserve(problem.factors.size());
    for (const Factor& factor : problem.factors) {
      if (!exhausted()) Connect(factor.scope);
    }
  }

  // The variable to eliminate next, if one fits.
  std::optional<int> Best() {
    for (const int v : touched_) {
      vertices_[v].touched = false;
      vertices_[v].score = present(v) && vertices_[v].log_table <= largest_table_ ? ScoreOf(v) : kForbidden;
      if (vertices_[v].score != kForbidden) queue_.emplace(vertices_[v].score, v);
    }
    work_ += kHeapWork * touched_.size();
    touched_.clear();
    for (; !queue_.empty(); queue_.pop()) {
      const int v = queue_.top().second;
      if (present(v) && queue_.top().first == vertices_[v].score) return v;
    }
    return std::nullopt;
  }

  void Eliminate(int v) {
    Connect(vertices_[v].neighbours);
    Remove(v);
  }

  void Remove(int v) {
    while (!vertices_[v].neighbours.empty()) {
      const int other = vertices_[v].neighbours.back();
      Unlink(other, vertices_[v].places.back());
      Unlink(v, std::ssize(vertices_[v].places) - 1);
      edges_.erase(EdgeOf(v, other));
      Rescore(v, other, -1);
    }
    vertices_[v].present = false;
  }

  double TableOf(int v) const {
    double entries = vertices_[v].domain;
    for (const int other : vertices_[v].neighbours) entries *= vertices_[other].domain;
    return entries;
  }

  // The variables that are left, those with the smallest tables first.
  std::vector<int> Left() const {
    std::vector<int> left;
    for (int v = 0; v < vertices_.size(); ++v) {
      if (present(v)) left.push_back(v);
    }
    std::stable_sort(left.begin(), left.end(),
                     [&](int a, int b) { return vertices_[a].log_table < vertices_[b].log_table; });
    return left;
  }

  bool present(int v) const { return vertices_[v].present; }
  bool exhausted() const { return work_ > budget_.work; }
  int64_t work() const { return work_; }

 private:
  using Score = std::pair<double, int>;

  struct Vertex {
    absl::InlinedVector<int, 8> neighbours;
    absl::InlinedVector<int, 8> places;  // Its own, among the neighbours of each.
    int64_t domain = 0;
    int64_t log_domain = 0;
    int64_t log_table = 0;  // Over itself and its neighbours.
    int64_t around = 0;     // The sum of its neighbours' domains.
    int64_t fill = 0;       // The sum, over pairs of neighbours that are apart, of the product of their domains.
    double score = 0;       // As the queue last heard it.
    bool present = true;
    bool touched = false;
  };

  struct EdgeHash {
    size_t operator()(uint64_t edge) const { return std::rotl(edge * 0x9e3779b97f4a7c15, 32); }
  };

  static uint64_t EdgeOf(uint64_t a, uint64_t b) { return std::min(a, b) << 32 | std::max(a, b); }

  // Fill alone would take a variable with a dozen boolean neighbours, and a vast table, before any of those.
  double ScoreOf(int v) const {
    const Vertex& vertex = vertices_[v];
    const double score = vertex.fill + heuristic_.table_charge * std::exp2(vertex.log_table / kLogScale);
    return heuristic_.is_per_value ? score / vertex.domain : score;
  }

  void Touch(int v) {
    if (!std::exchange(vertices_[v].touched, true)) touched_.push_back(v);
  }

  bool Adjacent(int a, int b) {
    work_ += kLookupWork;
    return edges_.contains(EdgeOf(a, b));
  }

  void Connect(absl::Span<const int> clique) {
    for (size_t i = 0; i < clique.size(); ++i) {
      for (const int other : clique.first(i)) {
        if (Adjacent(clique[i], other)) continue;
        Rescore(clique[i], other, 1);
        edges_.insert(EdgeOf(clique[i], other));
        const int64_t place = std::ssize(vertices_[clique[i]].places);
        Link(clique[i], other, std::ssize(vertices_[other].places));
        Link(other, clique[i], place);
      }
    }
  }

  void Link(int v, int other, int64_t place) {
    Vertex& vertex = vertices_[v];
    vertex.places.push_back(static_cast<int>(place));
    vertex.neighbours.push_back(other);
    vertex.around += vertices_[other].domain;
    vertex.log_table += vertices_[other].log_domain;
  }

  // The last neighbour of `v` takes the place of the one at `place`.
  void Unlink(int v, int64_t place) {
    Vertex& vertex = vertices_[v];
    const int other = std::exchange(vertex.neighbours[place], vertex.neighbours.back());
    vertex.places[place] = vertex.places.back();
    if (vertex.neighbours[place] != other) vertices_[vertex.neighbours[place]].places[vertex.places[place]] = place;
    vertex.neighbours.pop_back();
    vertex.places.pop_back();
    vertex.around -= vertices_[other].domain;
    vertex.log_table -= vertices_[other].log_domain;
  }

  // Updates fills for an edge, now absent, that is about to come (sign 1) or has just gone (sign -1).
  void Rescore(int a, int b, int sign) {
    if (vertices_[a].neighbours.size() > vertices_[b].neighbours.size()) std::swap(a, b);
    Vertex& first = vertices_[a];
    Vertex& second = vertices_[b];
    int64_t shared = 0;
    for (const int v : first.neighbours) {
      if (!Adjacent(b, v)) continue;
      shared += vertices_[v].domain;
      vertices_[v].fill -= sign * first.domain * second.domain;
      Touch(v);
    }
    first.fill += sign * second.domain * (first.around - shared);
    second.fill += sign * first.domain * (second.around - shared);
    Touch(a);
    Touch(b);
    work_ += kEdgeWork;
  }

  Budget budget_;
  Heuristic heuristic_;
  int64_t largest_table_;
  int64_t work_ = 0;
  std::vector<Vertex> vertices_;
  absl::flat_hash_set<uint64_t, EdgeHash> edges_;
  std::vector<int> touched_;  // Those whose score the queue has yet to hear.
  std::priority_queue<Score, std::vector<Score>, std::greater<>> queue_;  // Holds outdated scores too.
};

}  // namespace

std::vector<int> Order::All() const {
  std::vector<int> all = variables;
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

Order MinFill(const Problem& problem, const Budget& budget, absl::Span<const int> fixable, const Heuristic& heuristic) {
  InteractionGraph graph(problem, budget, heuristic);
  Order order;
  while (!graph.exhausted()) {
    if (const std::optional<int> best = graph.Best()) {
      order.variables.push_back(*best);
      order.elimination_work += kEliminationWork * graph.TableOf(*best);
      graph.Eliminate(*best);
      continue;
    }
    while (!fixable.empty() && !graph.present(fixable.front())) fixable.remove_prefix(1);
    if (fixable.empty()) break;
    graph.Remove(fixable.front());
    order.rest.push_back(fixable.front());
  }
  const std::vector<int> left = graph.Left();
  order.rest.insert(order.rest.begin(), left.begin(), left.end());
  order.work = graph.work();
  return order;
}

// The queries, keys and values of attention each have some 30 options, and meet only in a few small variables. A high
// charge for tables takes those first, which joins the three in tables of 30 * 30 * 30 times the rest. A low one takes
// the large variables first, whose neighbours are joined already.
Order CheapestOrder(const Problem& problem, const Budget& budget) {
  constexpr Heuristic kHeuristics[] = {{1e-3, false}, {1e-3, true}, {}};
  constexpr int64_t kWorthAnother = 100;
  std::optional<Order> best;
  int64_t work = 0;
  for (const Heuristic& heuristic : kHeuristics) {
    Order order = MinFill(problem, budget.With(budget.work - work), {}, heuristic);
    work += order.work;
    const auto rank = [](const Order& any) { return std::pair(any.rest.size(), any.elimination_work); };
    if (!best || rank(order) < rank(*best)) best = std::move(order);
    if (work > budget.work || (best->rest.empty() && best->elimination_work < kWorthAnother * work)) break;
  }
  best->work = work;
  return *std::move(best);
}

}  // namespace untwist::internal::solver
