#include "frontend/explain/holders.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_cat.h"
#include "extract/choose/rearrange.h"
#include "frontend/api/wording.h"
#include "frontend/explain/missing_shapes.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;

// How far to look on each side.
constexpr size_t kMostHolders = 3;
constexpr size_t kMostOperators = 500;

// The ports of each operation that writes the class as its first result.
std::vector<std::vector<Id>> OperationsInto(const TensorEGraph& egraph, Id id) {
  std::vector<std::vector<Id>> found;
  for (const ENode node : egraph.Nodes(id)) {
    if (node.op.kind == Kind::kOperation) found.emplace_back(node.children.begin(), node.children.end()).push_back(id);
    if (node.op.kind != Kind::kResult) continue;
    for (const ENode tuple : egraph.Nodes(node.children[0])) {
      const Operation* operation = egraph.OperationOf(tuple);
      if (operation == nullptr) continue;
      std::vector<Id>& ports = found.emplace_back(tuple.children.begin(), tuple.children.end());
      for (uint32_t i = 0; i < operation->results(); ++i) {
        ports.push_back(*egraph.Lookup({Kind::kResult, i}, {tuple.eclass}));
      }
    }
  }
  return found;
}

bool Contains(const std::vector<Id>& ids, Id id) { return std::ranges::find(ids, id) != ids.end(); }

}  // namespace

HolderSearch::HolderSearch(const Search& search, const Wiring& wiring, int max_layouts)
    : search_(search),
      wiring_(wiring),
      egraph_(search.loaded.egraph),
      source_(search.loaded.source),
      saturated_(search.run.stop == egraph::StopReason::kSaturated),
      max_layouts_(max_layouts),
      is_body_(search.is_body) {
  for (const Source::Use& use : source_.uses) {
    for (const Id port : PortsOf(use)) {
      if (port != egraph::kNoId) uses_[port].push_back(&use);
    }
  }
  absl::flat_hash_set<std::string> inputs;
  for (const InputValue& input : egraph_.tables().inputs) inputs.insert(input.name);
  for (const Source::Value& value : source_.values) {
    present_.insert(egraph_.Find(value.id));
    if (inputs.contains(value.name)) inputs_.try_emplace(egraph_.Find(value.id), &value);
  }
  absl::flat_hash_set<std::string> outputs;
  for (const Declaration& output : search.model.graph.outputs) outputs.insert(output.name);
  for (const Annotation& annotation : search.model.graph.annotations) outputs.insert(annotation.value);
  for (const int root : source_.roots) {
    if (outputs.contains(source_.values[root].name)) outputs_.try_emplace(ClassOf(root), &source_.values[root]);
  }
}

std::vector<Holder> HolderSearch::OfOperand(const Source::Rearrangement& transpose) const {
  return Spread({ClassOf(transpose.from), ClassOf(transpose.to)});
}

std::vector<Holder> HolderSearch::OfResult(const Source::Rearrangement& transpose) const {
  return Spread({ClassOf(transpose.to), ClassOf(transpose.from)});
}

// A result that the node leaves out is kNoId.
std::vector<Id> HolderSearch::PortsOf(const Source::Use& use) const {
  std::vector<Id> ports;
  for (const Id operand : use.operands) ports.push_back(egraph_.Find(operand));
  for (const int result : use.results) ports.push_back(result < 0 ? egraph::kNoId : ClassOf(result));
  return ports;
}

std::optional<Layout> HolderSearch::LayoutOf(Change change) const {
  if (egraph_.data(change.has).root != egraph_.data(change.wants).root) return std::nullopt;
  return egraph_.LayoutOf(change.has).Inverse().Then(egraph_.LayoutOf(change.wants));
}

// A tensor changes its layout only if its writer and all its readers do, and they change other tensors in turn. Another
// Transpose takes in any change.
std::vector<Holder> HolderSearch::Spread(Change first) const {
  std::vector<Holder> holders;
  std::deque<Change> changes = {first};
  absl::flat_hash_set<Id> changed = {first.has};
  absl::flat_hash_set<const Source::Use*> seen;
  for (; !changes.empty() && holders.size() < kMostHolders && seen.size() < kMostOperators; changes.pop_front()) {
    const Change change = changes.front();
    if (const auto input = inputs_.find(change.has); input != inputs_.end()) {
      holders.push_back(Interface(Holder::Kind::kInput, *input->second, change));
    }
    if (const auto output = outputs_.find(change.has); output != outputs_.end()) {
      holders.push_back(Interface(Holder::Kind::kOutput, *output->second, change));
    }
    const auto uses = uses_.find(change.has);
    if (uses == uses_.end()) continue;
    for (const Source::Use* use : uses->second) {
      if (holders.size() >= kMostHolders) break;
      if (!seen.insert(use).second) continue;
      const std::optional<std::vector<Change>> next = CheapestVariant(*use, change);
      if (!next) {
        holders.push_back(Refusal(*use, change));
      } else if (std::ranges::find(*next, first.wants, &Change::has) != next->end()) {
        holders.push_back({Holder::Kind::kOperator, MentionOf(*use->node), "also has the tensor in its other layout"});
      } else {
        std::ranges::copy_if(*next, std::back_inserter(changes),
                             [&](const Change& other) { return changed.insert(other.has).second; });
      }
    }
  }
  return holders;
}

// What else changes under the variant of `use` that makes `change` and the fewest others.
std::optional<std::vector<HolderSearch::Change>> HolderSearch::CheapestVariant(const Source::Use& use,
                                                                               Change change) const {
  const auto result = std::ranges::find_if(use.results, [](int value) { return value >= 0; });
  if (result == use.results.end()) return std::nullopt;
  std::optional<std::vector<Change>> best;
  for (const Id member : egraph_.Family(ClassOf(*result))) {
    for (const std::vector<Id>& variant : OperationsInto(egraph_, member)) {
      if (!Contains(variant, change.wants) || variant == PortsOf(use)) continue;
      std::optional<std::vector<Change>> changes = ChangesFor(use, variant);
      if (changes && (!best || changes->size() < best->size())) best = std::move(changes);
    }
  }
  return best;
}

// Nothing if `variant` works on other tensors than `use` does. Its operands may come in another order.
std::optional<std::vector<HolderSearch::Change>> HolderSearch::ChangesFor(const Source::Use& use,
                                                                          const std::vector<Id>& variant) const {
  const std::vector<Id> ports = PortsOf(use);
  std::vector<Change> changes;
  for (size_t i = 0; i < variant.size(); ++i) {
    const Id wants = variant[i];
    if (egraph_.data(wants).constant) continue;
    const auto is_kin = [&](Id port) {
      return port != egraph::kNoId && egraph_.data(port).root == egraph_.data(wants).root;
    };
    const auto has = i < ports.size() && is_kin(ports[i]) ? ports.begin() + i : std::ranges::find_if(ports, is_kin);
    if (has == ports.end()) return std::nullopt;
    const bool is_operand = has - ports.begin() < std::ssize(use.operands);
    const bool is_at_hand = is_operand && present_.contains(wants) && !Contains(ports, wants);
    if (*has != wants && !is_at_hand) changes.push_back({*has, wants});
  }
  return changes;
}

Holder HolderSearch::Interface(Holder::Kind kind, const Source::Value& value, Change change) const {
  const bool is_input = kind == Holder::Kind::kInput;
  const std::string subject =
      absl::StrCat(is_body_ ? "the body's " : "", is_input ? "input " : "output ", Printable(Quoted(value.name)));
  Holder holder = {kind, {subject, value.name, !is_input}, is_input ? "comes in this layout" : "must have this layout"};
  const std::optional<Layout> layout = LayoutOf(change);
  if (is_body_ || !layout || layout->is_identity()) return holder;
  if (const std::optional<Spelling> transpose = SpellTranspose(*layout, value.shape)) {
    holder.perm = transpose->node.GetOr<Ints>("perm", {});
  }
  return holder;
}

Holder HolderSearch::Refusal(const Source::Use& use, Change change) const {
  const Node& node = *use.node;
  const auto holder = [&](Holder::Kind kind, absl::string_view why) {
    return Holder{kind, MentionOf(node), std::string(why)};
  };
  if (!SubgraphsOf(node).empty()) return holder(Holder::Kind::kOperator, "is control flow, which no layout crosses");
  if (egraph_.tables().operations[use.term.index].op == nullptr) {
    return {Holder::Kind::kUnknownOperator, MentionOf(node), "is unknown to untwist",
            node.IsStandard() ? "" : "A file for --rules can define it, or declare the axes that it acts along."};
  }
  if (std::optional<Holder> missing = MissingShapeAt(node, search_, wiring_)) return *std::move(missing);
  const std::vector<Id> ports = PortsOf(use);
  const auto port = static_cast<int>(std::ranges::find(ports, change.has) - ports.begin());
  if (const std::optional<std::string> limit = LimitOn(use, port, change)) return holder(Holder::Kind::kLimit, *limit);
  return holder(Holder::Kind::kOperator,
                port < std::ssize(use.operands) ? "cannot read the other layout" : "cannot write the other layout");
}

// If the operator has a variant that makes the change: why the e-graph lacks it.
std::optional<std::string> HolderSearch::LimitOn(const Source::Use& use, int port, Change change) const {
  const Operation& operation = egraph_.tables().operations[use.term.index];
  const std::optional<Layout> layout = LayoutOf(change);
  if (!operation.signature || operation.distinct || !layout) return std::nullopt;
  std::optional<int64_t> rank;
  for (const Variant& variant : Reorder(operation.signature->axes, port, *layout)) {
    if (!operation.Over(variant.axes, egraph_.opset())) continue;
    rank = std::min<int64_t>(rank.value_or(std::ssize(variant.axes)), std::ssize(variant.axes));
  }
  if (!rank) return std::nullopt;
  if (*rank > std::max<int64_t>(egraph_.analysis().max_rank(), std::ssize(operation.signature->axes))) {
    return absl::StrCat("would need rank ", *rank, ", which is above --max-rank");
  }
  const auto is_full = [&](Id id) { return id != egraph::kNoId && std::ssize(egraph_.Family(id)) >= max_layouts_; };
  if (std::ranges::any_of(PortsOf(use), is_full)) return "has a tensor that reached --max-layouts";
  return saturated_ ? "could take the other layout, but the rules in use do not move it"
                    : "was not reached before the search stopped";
}

}  // namespace untwist::internal
