#include "frontend/verify/sizes.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontend/verify/budget.h"
#include "frontend/verify/inputs.h"
#include "frontend/verify/landmarks.h"
#include "ir/declared.h"
#include "ir/operation.h"
#include "ir/size_names.h"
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

// How many symbols are moved on their own.
constexpr size_t kMostSingleMoves = 8;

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

// The symbol that `inference` has for an axis of the value `name`, or null.
const Dim::Atom* SymbolAt(const Inference& inference, const std::string& name, int64_t axis) {
  const auto found = inference.values.find(name);
  if (found == inference.values.end() || !found->second.shape) return nullptr;
  const Shape& shape = *found->second.shape;
  if (axis < 0) axis += std::ssize(shape);
  return axis >= 0 && axis < std::ssize(shape) ? AsAtom(shape[axis], Dim::Atom::Kind::kSymbol) : nullptr;
}

std::string Unquoted(const std::string& name) {
  const std::string quoted = Quoted(name);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace

SizeSearch::SizeSearch(Model model, const Model& original, const Inference& symbolic) : model_(std::move(model)) {
  const Feeds defaults = DefaultsOf(model_);
  std::erase_if(model_.graph.inputs, [&](const Declaration& input) { return defaults.contains(input.name); });
  // A declared size that does not hold at all sizes must not steer the search to those at which it does.
  for (std::vector<Declaration>* list : {&model_.graph.outputs, &model_.graph.value_info}) {
    for (Declaration& declaration : *list) {
      const auto found = symbolic.values.find(declaration.name);
      if (found != symbolic.values.end()) OpenUnprovedSizes(declaration, found->second);
    }
  }
  FindSymbols(original, symbolic);
  FindRelations(symbolic);
  FindMoves();
  positions_.resize(model_.graph.nodes.size());
  for (int i = 0; i < std::ssize(symbolic.order); ++i) positions_[symbolic.order[i]] = i;
}

void SizeSearch::FindSymbols(const Model& original, const Inference& symbolic) {
  absl::flat_hash_map<absl::string_view, const Declaration*> originals;
  for (const Declaration& input : original.graph.inputs) originals[input.name] = &input;
  std::vector<absl::flat_hash_map<int, size_t>> groups;
  for (size_t i = 0; i < model_.graph.inputs.size(); ++i) {
    const Declaration& input = model_.graph.inputs[i];
    const std::optional<std::vector<DeclaredDim>>& declared = originals.at(input.name)->shape;
    for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      const std::string* label = declared ? NameOfSize((*declared)[axis]) : nullptr;
      const std::string name = label != nullptr ? *label : absl::StrCat(input.name, "[", axis, "]");
      const Dim::Atom* atom = SymbolAt(symbolic, input.name, static_cast<int64_t>(axis));
      if (atom != nullptr) names_[atom->id] = name;
      if (const std::optional<int64_t> size = FixedSizeOf((*input.shape)[axis])) {
        if (label != nullptr || atom != nullptr) given_[name] = *size;
        continue;
      }
      const size_t index = indices_.try_emplace(name, symbols_.size()).first->second;
      if (index == symbols_.size()) symbols_.push_back({name});
      groups.resize(symbols_.size());
      Symbol& symbol = symbols_[index];
      symbol.places.push_back({i, axis});
      const size_t next = groups[index].size();
      symbol.groups.push_back(groups[index].try_emplace(atom != nullptr ? atom->id : -1, next).first->second);
      if (atom == nullptr) symbol.follower = symbol.groups.back();
      symbol.is_batch |= axis == 0;
    }
  }
}

void SizeSearch::FindRelations(const Inference& symbolic) {
  const auto symbol_of = [&](const Dim::Atom* atom) -> Symbol* {
    const auto name = atom != nullptr ? names_.find(atom->id) : names_.end();
    const auto index = name != names_.end() ? indices_.find(name->second) : indices_.end();
    return index != indices_.end() ? &symbols_[index->second] : nullptr;
  };
  const auto relate = [&](const Dim& lone, const Dim& formula) {
    Symbol* symbol = symbol_of(AsAtom(lone, Dim::Atom::Kind::kSymbol));
    if (symbol == nullptr || symbol->formula || formula.is_constant()) return;
    bool is_free = false;
    bool is_usable = true;
    formula.ForEachSymbol([&](const Dim::Atom& atom) {
      const Symbol* other = symbol_of(&atom);
      is_free |= other != nullptr;
      is_usable &= names_.contains(atom.id) && other != symbol && (other == nullptr || !other->formula);
    });
    // Two plain symbols may as well broadcast because one is 1.
    if (is_usable && (!is_free || AsAtom(formula, Dim::Atom::Kind::kSymbol) == nullptr)) symbol->formula = formula;
  };
  for (const Node* next : NodesBackwards(model_.graph)) {
    const Node& node = *next;
    for (size_t i = 0; node.Is("Concat") && i + 1 < node.inputs.size(); ++i) {
      Symbol* symbol = symbol_of(SymbolAt(symbolic, node.inputs[i], node.GetOr<int64_t>("axis", 0)));
      if (symbol != nullptr) symbol->is_extended = true;
    }
    const auto result = node.outputs.empty() ? symbolic.values.end() : symbolic.values.find(node.outputs[0]);
    if (result == symbolic.values.end()) continue;
    for (const Dim& dim : ShapeOf(result->second)) {
      const Dim::Atom* both = AsAtom(dim, Dim::Atom::Kind::kBroadcast);
      if (both == nullptr) continue;
      relate(both->left, both->right);
      relate(both->right, both->left);
    }
  }
}

void SizeSearch::FindMoves() {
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
  for (size_t i = 0; i < std::min(symbols_.size(), kMostSingleMoves); ++i) add({i});
  for (const auto& [axis, move] : by_axis) add(move);
  add(inner);
  add(all);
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
  return Settled(std::move(sizes), {});
}

// `sizes`, of which those that follow others are computed again, unless they are among `kept`.
Ints SizeSearch::Settled(Ints sizes, const std::vector<size_t>& kept) const {
  const auto size_of = [&](const std::string& name) -> std::optional<int64_t> {
    if (const auto index = indices_.find(name); index != indices_.end()) return sizes[index->second];
    const auto given = given_.find(name);
    return given != given_.end() ? std::optional(given->second) : std::nullopt;
  };
  for (size_t i = 0; i < symbols_.size(); ++i) {
    if (std::ranges::count(kept, i) > 0) continue;
    if (!sums_.empty() && sums_.back()[0] == i) {
      sizes[i] = sizes[sums_.back()[1]] + sizes[sums_.back()[2]];
    } else if (const std::optional<int64_t> named = EvaluateSizeName(symbols_[i].name, size_of)) {
      sizes[i] = *named;
    } else if (symbols_[i].formula) {
      const double size = symbols_[i].formula->Evaluate(
          [&](const Dim::Atom& atom) { return static_cast<double>(size_of(names_.at(atom.id)).value_or(1)); });
      if (size >= 0 && size <= kMaxVolume) sizes[i] = std::llround(size);
    }
  }
  return sizes;
}

SizeSearch::Attempt SizeSearch::Try(const Ints& sizes, const Change* apart) {
  const std::vector<Node>& nodes = model_.graph.nodes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    for (size_t j = 0; j < symbols_[i].places.size(); ++j) {
      const auto [input, axis] = symbols_[i].places[j];
      const bool is_apart = apart != nullptr && apart->symbol == i && apart->group == symbols_[i].groups[j];
      (*model_.graph.inputs[input].shape)[axis].size = is_apart ? apart->size : sizes[i];
    }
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
    sizes = Settled(std::move(sizes), move);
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
    sizes = Settled(std::move(sizes), {});
    if (sizes == attempt.sizes || !IsAffordable(sizes)) continue;
    if (Attempt next = Try(sizes); next.inference.ok()) attempt = std::move(next);
  }
}

absl::StatusOr<Sized> SizeSearch::Find(int start) {
  Ints first = Start(start);
  if (!IsAffordable(first)) first = Settled(Ints(first.size(), 2), {});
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
  return Finish(Try(attempt.sizes));
}

// `attempt` must be the last that was tried.
absl::StatusOr<Sized> SizeSearch::Finish(Attempt attempt) const {
  Sized sized = {model_};
  std::vector<std::string> parts;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    sized.sizes[symbols_[i].name] = attempt.sizes[i];
    parts.push_back(absl::StrCat(Unquoted(symbols_[i].name), "=", attempt.sizes[i]));
  }
  sized.text = absl::StrJoin(parts, ", ");
  if (!attempt.inference.ok()) {
    return has_open_sizes() ? At("at " + sized.text, attempt.inference.status()) : attempt.inference.status();
  }
  sized.inference = *std::move(attempt.inference);
  return sized;
}

bool SizeSearch::GuessSum() {
  if (!sums_.empty()) sums_.pop_back();
  const auto cache = std::ranges::find_if(symbols_, [](const Symbol& one) { return one.is_extended && !one.is_batch; });
  if (std::exchange(is_guessing_, true) || cache == symbols_.end()) return !sums_.empty();
  constexpr size_t kMostTerms = 3;
  std::vector<size_t> others;
  for (size_t i = 0; i < symbols_.size() && others.size() < kMostTerms; ++i) {
    if (!symbols_[i].is_batch && !symbols_[i].is_extended) others.push_back(i);
  }
  for (const size_t sum : others) {
    for (const size_t term : others) {
      if (term != sum) sums_.push_back({sum, static_cast<size_t>(cache - symbols_.begin()), term});
    }
  }
  return !sums_.empty();
}

std::vector<SizeSearch::Change> SizeSearch::EachAt(int64_t size) const {
  std::vector<Change> changes;
  changes.reserve(symbols_.size());
  for (size_t i = 0; i < symbols_.size(); ++i) changes.push_back({i, size});
  std::ranges::stable_sort(changes, {}, [&](const Change& change) {
    return std::pair(!symbols_[change.symbol].is_extended, symbols_[change.symbol].is_batch);
  });
  return changes;
}

std::vector<SizeSearch::Change> SizeSearch::EachApart(const Sized& base) const {
  std::vector<Change> changes;
  for (const Change& change : EachAt(0)) {
    const Symbol& symbol = symbols_[change.symbol];
    const size_t last = std::ranges::max(symbol.groups);
    const int64_t size = base.sizes.at(symbol.name);
    for (size_t group = 0; last > 0 && group <= last; ++group) {
      for (const int64_t other : {size + 1, int64_t{1}}) {
        const bool keeps_ties = !symbol.follower || (group != symbol.follower && other == 1);
        if (other != size && keeps_ties) changes.push_back({change.symbol, other, group});
      }
    }
  }
  // Each name gets its turn before any gets a second.
  std::ranges::stable_sort(changes, {}, &Change::group);
  return changes;
}

std::optional<Sized> SizeSearch::Changed(const Sized& base, const Change& change, int64_t& work) {
  Ints before;
  for (const Symbol& symbol : symbols_) before.push_back(base.sizes.at(symbol.name));
  const auto at = [&](const Ints& sizes, const Change* apart) -> std::optional<Sized> {
    if (std::ranges::min(sizes) < 0 || !IsAffordable(sizes)) return std::nullopt;
    work += kWorkOfNode * std::ssize(model_.graph.nodes);
    Attempt attempt = Try(sizes, apart);
    return attempt.inference.ok() ? std::optional(*Finish(std::move(attempt))) : std::nullopt;
  };
  if (change.group) {
    std::optional<Sized> sized = at(before, &change);
    const Symbol& symbol = symbols_[change.symbol];
    const Place& place = symbol.places[std::ranges::find(symbol.groups, *change.group) - symbol.groups.begin()];
    const std::string input = Unquoted(model_.graph.inputs[place.input].name);
    if (sized) absl::StrAppend(&sized->text, " but ", input, "[", place.axis, "]=", change.size);
    return sized;
  }

  const int64_t step = change.size - before[change.symbol];
  if (step == 0) return std::nullopt;
  Ints sizes = before;
  sizes[change.symbol] = change.size;
  sizes = Settled(std::move(sizes), {});
  if (sizes[change.symbol] != change.size) return std::nullopt;
  if (std::optional<Sized> sized = at(sizes, nullptr)) return sized;
  // Sizes that are equal to it, or one that is a sum with it, may have to move as far.
  std::vector<Ints> others = {sizes};
  for (size_t i = 0; i < std::min(symbols_.size(), kMostSingleMoves); ++i) {
    if (before[i] == before[change.symbol]) others[0][i] = change.size;
    if (before[i] > before[change.symbol] && sizes[i] == before[i]) others.emplace_back(sizes)[i] += step;
  }
  for (const Ints& other : others) {
    if (std::optional<Sized> sized = other != sizes ? at(other, nullptr) : std::nullopt) return sized;
  }
  return std::nullopt;
}

}  // namespace untwist::internal
