#include "frontend/verify/sizes.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontend/verify/inputs.h"
#include "ir/declared.h"
#include "ir/operation.h"
#include "ir/schedule.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int64_t kCommonSizes[] = {1,    2,    3,    4,    6,    7,    8,     12,    14,   16,  24,   28,
                                    32,   48,   56,   64,   77,   80,   96,    112,   128,  160, 192,  224,
                                    256,  299,  320,  384,  400,  448,  512,   640,   768,  800, 1024, 1280,
                                    1536, 2048, 3000, 4096, 8000, 8192, 16000, 32000, 48000};

// Limits on the search's work, and on the product of the open sizes of one input.
constexpr int64_t kMaxNodesTried = 2'000'000;
constexpr double kMaxVolume = 1 << 20;

// The index in a message that starts as DescribeNode's does.
std::optional<size_t> NodeBlamedBy(const absl::Status& status) {
  absl::string_view text = status.message();
  if (!absl::ConsumePrefix(&text, "node ")) return std::nullopt;
  return std::strtoul(std::string(text).c_str(), nullptr, 10);
}

// Runtimes refuse a window that fits nowhere, where inference gives an empty or unknown result.
bool HasNoPositions(const Node& node, const Inference& inference) {
  if ((!node.Is("Conv") && node.Find("kernel_shape") == nullptr) || node.outputs.empty()) return false;
  if (node.inputs.empty() || node.inputs[0].empty() || node.outputs[0].empty()) return false;
  const Shape& shape = ShapeOf(inference.values.at(node.outputs[0]));
  if (shape.size() < 3 || !ToInts(ShapeOf(inference.values.at(node.inputs[0])))) return false;
  return std::any_of(shape.begin() + 2, shape.end(), [](const Dim& size) { return size == 0 || !size.is_constant(); });
}

}  // namespace

SizeSearch::SizeSearch(Model model) : model_(std::move(model)) {
  std::vector<Declaration>& inputs = model_.graph.inputs;
  const Feeds defaults = DefaultsOf(model_);
  std::erase_if(inputs, [&](const Declaration& input) { return defaults.contains(input.name); });
  absl::flat_hash_map<std::string, size_t> indices;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (size_t axis = 0; inputs[input].shape && axis < inputs[input].shape->size(); ++axis) {
      const DeclaredDim& dim = (*inputs[input].shape)[axis];
      if (FixedSizeOf(dim)) continue;
      const std::string* given = NameOfSize(dim);
      const std::string name = given != nullptr ? *given : absl::StrCat(inputs[input].name, "[", axis, "]");
      const size_t index = indices.try_emplace(name, symbols_.size()).first->second;
      if (index == symbols_.size()) symbols_.push_back({name});
      symbols_[index].places.push_back({input, axis});
      symbols_[index].is_batch |= axis == 0;
    }
  }

  std::map<size_t, std::vector<size_t>> by_axis;
  std::vector<size_t> inner;
  std::vector<size_t> all;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    by_axis[symbols_[i].places[0].axis].push_back(i);
    if (!symbols_[i].is_batch) inner.push_back(i);
    all.push_back(i);
  }
  const auto add = [&](const std::vector<size_t>& move) {
    if (!move.empty() && std::ranges::find(moves_, move) == moves_.end()) moves_.push_back(move);
  };
  constexpr size_t kMostSingleMoves = 8;
  for (size_t i = 0; i < std::min(symbols_.size(), kMostSingleMoves); ++i) add({i});
  for (const auto& [axis, move] : by_axis) add(move);
  add(inner);
  add(all);

  positions_.resize(model_.graph.nodes.size());
  if (const absl::StatusOr<Schedule> schedule = ScheduleOf(model_.graph, /*nested=*/false); schedule.ok()) {
    for (int i = 0; i < schedule->order.size(); ++i) positions_[schedule->order[i]] = i;
  }
}

Ints SizeSearch::Start(int start) const {
  struct Sizes {
    int64_t batch, other, step;
  };
  constexpr Sizes kSizes[kStarts] = {{2, 5, 2},   {1, 1, 0},   {3, 16, 0},  {1, 24, 8},   {1, 64, 0},
                                     {1, 224, 0}, {1, 256, 0}, {1, 512, 0}, {1, 16000, 0}};
  const Sizes& plan = kSizes[start];
  Ints sizes;
  int64_t batches = 0;
  int64_t others = 0;
  for (const Symbol& symbol : symbols_) {
    sizes.push_back(symbol.is_batch ? plan.batch + (plan.step > 0 ? batches++ % 3 : 0)
                                    : plan.other + others++ % 4 * plan.step);
  }
  return sizes;
}

SizeSearch::Attempt SizeSearch::Try(const Ints& sizes) {
  const std::vector<Node>& nodes = model_.graph.nodes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    for (const Place& place : symbols_[i].places) (*model_.graph.inputs[place.input].shape)[place.axis].size = sizes[i];
  }
  nodes_tried_ += std::ssize(nodes) + 10;
  Attempt attempt = {sizes, Infer(model_)};
  for (size_t i = 0; has_open_sizes() && attempt.inference.ok() && i < nodes.size(); ++i) {
    if (!attempt.inference->live[i] || !HasNoPositions(nodes[i], *attempt.inference)) continue;
    attempt.inference = Invalid(DescribeNode(nodes[i], i), ": the window is larger than the input");
  }
  if (const std::optional<size_t> index = NodeBlamedBy(attempt.inference.status()); index && *index < nodes.size()) {
    attempt.progress = positions_[*index];
    attempt.obstacle = &nodes[*index];
  }
  return attempt;
}

bool SizeSearch::IsAffordable(const Ints& sizes) const {
  std::vector<double> volumes(model_.graph.inputs.size(), 1);
  for (size_t i = 0; i < sizes.size(); ++i) {
    for (const Place& place : symbols_[i].places) volumes[place.input] *= static_cast<double>(sizes[i]);
  }
  return std::ranges::all_of(volumes, [](double volume) { return volume <= kMaxVolume; });
}

// Common sizes, the others in use and their sums, and those of the obstacle's weights: upwards from `floor`, and then
// downwards.
Ints SizeSearch::Candidates(const Attempt& attempt, int64_t floor) const {
  std::set<int64_t> values(std::begin(kCommonSizes), std::end(kCommonSizes));
  const std::set<int64_t> in_use(attempt.sizes.begin(), attempt.sizes.end());
  for (const int64_t a : in_use) {
    values.insert({a, a + 1});
    for (const int64_t b : in_use) values.insert(a + b);
  }
  for (const Constant& constant : model_.graph.constants) {
    if (attempt.obstacle == nullptr || std::ranges::count(attempt.obstacle->inputs, constant.name) == 0) continue;
    values.insert(constant.tensor.dims().begin(), constant.tensor.dims().end());
  }
  for (const Declaration& input : model_.graph.inputs) {
    for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      values.insert(*FixedSizeOf((*input.shape)[axis]));
    }
  }
  values.erase(0);
  Ints ordered(values.lower_bound(floor), values.end());
  ordered.insert(ordered.end(), std::make_reverse_iterator(values.lower_bound(floor)), values.rend());
  return ordered;
}

// The first move after which the model runs, or else the one that gets furthest.
std::optional<SizeSearch::Attempt> SizeSearch::Improve(const Attempt& attempt, int64_t floor) {
  std::optional<Attempt> best;
  const auto runs_with = [&](const std::vector<size_t>& move, int64_t value) {
    Ints sizes = attempt.sizes;
    for (const size_t symbol : move) sizes[symbol] = value;
    if (sizes == attempt.sizes || !IsAffordable(sizes) || nodes_tried_ > kMaxNodesTried) return false;
    Attempt next = Try(sizes);
    if (next.inference.ok() || next.progress > (best ? *best : attempt).progress) best = std::move(next);
    return best && best->inference.ok();
  };
  // Batches stay small: they multiply all the work.
  const auto has_batch = [&](const std::vector<size_t>& move) {
    return std::ranges::any_of(move, [&](size_t symbol) { return symbols_[symbol].is_batch; });
  };
  for (const bool batches : {false, true}) {
    for (const int64_t value : Candidates(attempt, batches ? std::min<int64_t>(floor, 2) : floor)) {
      for (const std::vector<size_t>& move : moves_) {
        if (has_batch(move) == batches && runs_with(move, value)) return best;
      }
    }
  }
  return best;
}

// Equal sizes hide axes that are swapped.
void SizeSearch::MakeDistinct(Attempt& attempt) {
  for (size_t i = 0; i < symbols_.size() && nodes_tried_ <= kMaxNodesTried; ++i) {
    Ints sizes = attempt.sizes;
    if (std::count(sizes.begin(), sizes.begin() + static_cast<int64_t>(i), sizes[i]) == 0) continue;
    sizes[i] *= 2;
    if (!IsAffordable(sizes)) continue;
    if (Attempt next = Try(sizes); next.inference.ok()) attempt = std::move(next);
  }
}

absl::StatusOr<Sized> SizeSearch::Find(int start) {
  Ints first = Start(start);
  if (!IsAffordable(first)) first.assign(first.size(), 2);
  Attempt attempt = Try(first);
  const int64_t floor = start == 1 ? 1 : std::max<int64_t>(start == 3 ? repaired_to_ + 1 : 2 * repaired_to_, 2);
  while (!attempt.inference.ok()) {
    std::optional<Attempt> next = Improve(attempt, floor);
    if (!next) break;
    attempt = *std::move(next);
  }
  for (size_t i = 0; attempt.inference.ok() && i < first.size(); ++i) {
    if (attempt.sizes[i] != first[i]) repaired_to_ = std::max(repaired_to_, attempt.sizes[i]);
  }
  if (attempt.inference.ok() && start == 0) MakeDistinct(attempt);

  attempt = Try(attempt.sizes);
  Sized sized = {model_};
  std::vector<std::string> parts;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    sized.sizes[symbols_[i].name] = attempt.sizes[i];
    const std::string quoted = Quoted(symbols_[i].name);
    parts.push_back(absl::StrCat(quoted.substr(1, quoted.size() - 2), "=", attempt.sizes[i]));
  }
  sized.text = absl::StrJoin(parts, ", ");
  if (!attempt.inference.ok()) {
    return has_open_sizes() ? At("at " + sized.text, attempt.inference.status()) : attempt.inference.status();
  }
  sized.inference = *std::move(attempt.inference);
  return sized;
}

}  // namespace untwist::internal
