// An e-graph: classes of equal terms, closed under congruence.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "egraph/analysis.h"
#include "egraph/id.h"
#include "egraph/internal/cursor_range.h"
#include "egraph/internal/lists.h"
#include "egraph/internal/node_store.h"
#include "egraph/internal/union_find.h"
#include "egraph/internal/worklist.h"

namespace untwist::egraph {
namespace internal {
template <typename G>
class Batch;
}  // namespace internal

// A view of an e-node, valid until the e-graph next changes. Its children are canonical after Rebuild().
template <typename Op>
struct NodeRef {
  Op op;
  absl::Span<const Id> children;
  Id eclass;
  bool is_new;  // Whether it, or the id of its class or of a child, dates from after the last TakeChanged() but one.
};

// The log of an e-graph that gives no explanations. For one that does, see proofs.h.
struct NoProofs {
  static constexpr bool kRecords = false;
};

// `Op` is small and copyable, and has == and AbslHashValue. For `Analysis`, see analysis.h. Every method takes any id
// of a class, canonical or not.
//
// It holds up to 2^31 e-nodes, those that merged away included. Each is born in a class of its own and shares that
// class's id, so Find() also gives the class of a node.
template <typename Op, typename Analysis = NoAnalysis, typename Log = NoProofs>
class EGraph {
  template <bool kParents>
  class Cursor;
  using Slot = internal::Slot;

 public:
  using Operator = Op;
  using Data = typename Analysis::Data;
  static constexpr bool kExplains = Log::kRecords;

  explicit EGraph(Analysis analysis = {}) : analysis_(std::move(analysis)) {}

  // The canonical class of the e-node, which is created if need be. The arguments may come from a NodeRef.
  Id Add(const Op& op, absl::Span<const Id> children) {
    if (canonical_.size() < children.size()) canonical_.resize(children.size());
    for (size_t i = 0; i < children.size(); ++i) canonical_[i] = Find(children[i]);
    const auto [id, created] = nodes_.Insert(op, {canonical_.data(), children.size()});
    if (created) CreateClass(id, nodes_.children(id));
    return Find(id);
  }

  // The canonical class of the e-node, if it exists. Between a Union() and Rebuild() it may miss one that does.
  std::optional<Id> Lookup(const Op& op, absl::Span<const Id> children) const {
    absl::InlinedVector<Id, 8> canonical(children.begin(), children.end());
    for (Id& id : canonical) id = Find(id);
    const Id node = nodes_.Find(op, canonical);
    return node == kNoId ? std::nullopt : std::optional<Id>(Find(node));
  }

  // Merges two classes, and returns whether they differed. What follows for their parents waits for Rebuild().
  bool Union(Id a, Id b) {
    if (!Join(a, b, /*by_congruence=*/false)) return false;
    DrainModifications();
    return true;
  }

  // Hides the nodes of a class for which `is_unwanted(const NodeRef<Op>&)` holds, unless those are all it has, and
  // returns how many. No rule, count or extraction sees them again, so those that stay must spell a finite term. Add()
  // and Lookup() still find their class, and congruence holds for them.
  template <typename Predicate>
  size_t Prune(Id id, const Predicate& is_unwanted) {
    id = Find(id);
    absl::InlinedVector<Id, 8> unwanted;
    bool keeps_one = false;
    for (Id node = members_.First(id); node != kNoId; node = members_.Next(node)) {
      const NodeRef<Op> ref = {nodes_.op(node), nodes_.children(node), id, nodes_.is_new(node)};
      if (is_unwanted(ref)) {
        unwanted.push_back(node);
      } else {
        keeps_one = true;
      }
    }
    if (!keeps_one || unwanted.empty()) return 0;
    for (const Id node : unwanted) {
      members_.Remove(id, node);
      nodes_.Prune(node);
    }
    MarkChanged(id);
    return unwanted.size();
  }

  // Restores congruence and brings the analysis to its fixpoint, in time proportional to what has changed.
  void Rebuild() {
    size_t cold = stale_slots_.size();  // How many of them have not been prefetched.
    while (true) {
      if (!stale_slots_.empty()) {
        if (stale_slots_.size() <= cold) cold = PrefetchRepairs();
        const Slot slot = stale_slots_.back();
        stale_slots_.pop_back();
        Repair(slot);
      } else if (!new_data_.empty()) {
        RemakeParentsLater(new_data_.Pop());
      } else if (!to_remake_.empty()) {
        Remake(to_remake_.Pop());
      } else if (!to_modify_.empty()) {
        DrainModifications();
      } else {
        return;
      }
    }
  }

  Id Find(Id id) const { return sets_.Find(id); }

  // The e-nodes of a class, as NodeRefs, in an order that depends only on the calls made so far. After Rebuild() each
  // comes once. Like its elements, the range is valid until the e-graph next changes.
  internal::CursorRange<Cursor<false>> Nodes(Id id) const {
    return internal::CursorRange(Cursor<false>(*this, Find(id)));
  }

  // Likewise, the e-nodes that have the class as a child.
  internal::CursorRange<Cursor<true>> Parents(Id id) const {
    return internal::CursorRange(Cursor<true>(*this, Find(id)));
  }

  // The canonical ids, ascending.
  std::vector<Id> Classes() const {
    std::vector<Id> classes;
    classes.reserve(class_count_);
    for (Id id = 0; id < id_count(); ++id) {
      if (Find(id) == id) classes.push_back(id);
    }
    return classes;
  }

  // The references are valid until the e-graph next changes. A write through mutable_data() is the caller's own
  // affair: no parent is made again for it, and neither Modify nor TakeChanged() hears of it.
  const Data& data(Id id) const { return classes_[Find(id)].data; }
  Data& mutable_data(Id id) { return classes_[Find(id)].data; }

  const Analysis& analysis() const { return analysis_; }
  Analysis& analysis() { return analysis_; }

  const Log& proofs() const { return proofs_; }
  Log& proofs() { return proofs_; }

  // Until Rebuild(), the counts include nodes and classes that congruence will merge.
  size_t node_count() const { return nodes_.live_count(); }
  size_t class_count() const { return class_count_; }

  // One more than the largest id, canonical or not.
  size_t id_count() const { return sets_.size(); }

  // The classes that were created, merged, had a node's child renamed or had their data changed since the last call.
  // Canonical and ascending. Run() calls this, so rules and hooks must not.
  std::vector<Id> TakeChanged() {
    nodes_.EndEpoch();
    std::vector<Id> changed = std::exchange(changed_, {});
    if (8 * changed.size() > id_count()) {
      // With so many, reading all the marks is quicker than sorting.
      changed.clear();
      for (Id id = 0; id < id_count(); ++id) {
        if (std::exchange(classes_[id].changed, false) && Find(id) == id) changed.push_back(id);
      }
      return changed;
    }
    for (const Id id : changed) classes_[id].changed = false;
    // A class that lost its id in a union left the winner marked.
    std::erase_if(changed, [&](Id id) { return Find(id) != id; });
    // Most are new, and so in order already.
    std::stable_sort(changed.begin(), changed.end());
    return changed;
  }

 private:
  template <typename G>
  friend class internal::Batch;

  struct Class {
    Data data;
    bool changed = false;
  };

  // Walks the members or the uses of a canonical class.
  template <bool kParents>
  class Cursor {
   public:
    Cursor() = default;
    Cursor(const EGraph& egraph, Id id) : egraph_(&egraph), id_(id), element_(lists().First(id)) { SkipRepeats(); }

    bool done() const { return element_ == kNoId; }

    NodeRef<Op> Get() const {
      const internal::NodeStore<Op>& nodes = egraph_->nodes_;
      const Id node = kParents ? nodes.owner(element_) : element_;
      return {nodes.op(node), nodes.children(node), kParents ? egraph_->Find(node) : id_, nodes.is_new(node)};
    }

    void Advance() {
      element_ = lists().Next(element_);
      SkipRepeats();
    }

   private:
    const internal::Lists& lists() const { return kParents ? egraph_->uses_ : egraph_->members_; }

    void SkipRepeats() {
      while (kParents && !done() && egraph_->nodes_.repeat(element_)) element_ = lists().Next(element_);
    }

    const EGraph* egraph_ = nullptr;
    Id id_ = kNoId;
    uint32_t element_ = kNoId;
  };

  static constexpr bool HasModify() {
    return requires(Analysis & analysis, EGraph & egraph) { analysis.Modify(egraph, Id{}); };
  }

  Data Make(Id node) {
    return analysis_.Make(std::as_const(*this), nodes_.op(node), nodes_.children(node), Find(node));
  }

  // Add() for each row of `children`, which were canonical a moment ago. `hashes` is scratch.
  template <typename Arity>
  void AddEach(const Op& op, Arity arity, const Id* children, absl::Span<Id> ids, uint32_t* hashes) {
    nodes_.FindEach(op, arity, children, ids, hashes);
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] != kNoId) {
        sets_.Prefetch(ids[i]);
        continue;
      }
      for (const Id child : absl::Span<const Id>(children + i * arity, arity)) {
        uses_.Prefetch(child);
        sets_.PrefetchWeight(child);
      }
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      const absl::Span<const Id> row(children + i * arity, arity);
      if (ids[i] != kNoId) {
        ids[i] = Find(ids[i]);
      } else if constexpr (HasModify()) {
        ids[i] = Add(op, row);  // Its unions may have made the row stale.
      } else {
        const auto [id, created] = nodes_.Insert(hashes[i], op, row);
        if (created) CreateClass(id, row);
        ids[i] = created ? id : Find(id);
      }
    }
  }

  void CreateClass(Id node, absl::Span<const Id> children) {
    if constexpr (kExplains) proofs_.Added(nodes_.op(node), children);
    sets_.Add();
    members_.AddList();
    members_.Append(node);
    uses_.AddList();
    for (const Id child : children) {
      uses_.Append(child);
      sets_.AddWeight(child);
    }
    classes_.push_back({Make(node)});
    ++class_count_;
    MarkChanged(node);
    ModifyLater(node);
    DrainModifications();
  }

  // Walks only the uses of the lighter class, so that a class with many parents absorbs others cheaply.
  bool Join(Id a, Id b, bool by_congruence) {
    const Id class_a = Find(a);
    const Id class_b = Find(b);
    if (class_a == class_b) return false;
    if constexpr (kExplains) proofs_.Joined(a, b, by_congruence, modifying_);
    const auto [into, from] = sets_.Join(class_a, class_b);
    const Merged merged = analysis_.Merge(classes_[into].data, std::move(classes_[from].data));
    if (merged.into_changed) new_data_.Push(into);
    if (merged.from_changed || new_data_.Contains(from)) RemakeParentsLater(from);
    if (merged.into_changed || merged.from_changed) ModifyLater(into);
    for (Slot slot = uses_.First(from); slot != kNoId; slot = uses_.Next(slot)) stale_slots_.push_back(slot);
    for (Id node = members_.First(from); node != kNoId; node = members_.Next(node)) nodes_.Touch(node);
    members_.Splice(into, from);
    uses_.Splice(into, from);
    --class_count_;
    MarkChanged(into);
    return true;
  }

  // Brings into the cache what the next few repairs will read, and returns how many others there are.
  size_t PrefetchRepairs() const {
    constexpr size_t kMostSlots = 32;
    constexpr size_t kIdsInCache = 1 << 16;
    if (id_count() < kIdsInCache) return 0;
    const auto slots = absl::Span<const Slot>(stale_slots_).last(std::min(stale_slots_.size(), kMostSlots));
    Id congruent[kMostSlots];
    nodes_.PrefetchRenames(
        slots, [&](Id id) { return Find(id); }, congruent);
    const auto for_each_class = [&](const auto& visit) {
      for (size_t i = 0; i < slots.size(); ++i) {
        if (congruent[i] == kNoId) continue;
        visit(Find(nodes_.owner(slots[i])));
        visit(Find(congruent[i]));
      }
    };
    for (const Slot slot : slots) {
      uses_.PrefetchElement(slot);
      members_.PrefetchElement(nodes_.owner(slot));
    }
    for_each_class([&](Id id) {
      members_.Prefetch(id);
      uses_.Prefetch(id);
      sets_.PrefetchWeight(id);
    });
    for_each_class([&](Id id) { uses_.PrefetchElement(uses_.First(id)); });
    return stale_slots_.size() - slots.size();
  }

  // Makes one child canonical, and merges the node with a congruent one if there then is one.
  void Repair(Slot slot) {
    const Id node = nodes_.owner(slot);
    const Id child = Find(nodes_.child(slot));
    if (!nodes_.live(node) || child == nodes_.child(slot)) return;
    MarkChanged(Find(node));
    const Id congruent = nodes_.Rename(slot, child);
    if (congruent == kNoId) return;
    const Id dead = nodes_.live(node) ? congruent : node;
    if (!nodes_.pruned(dead)) members_.Remove(Find(dead), dead);
    Slot use = nodes_.first_slot(dead);
    for (const Id used : nodes_.children(dead)) uses_.Remove(Find(used), use++);
    Join(node, congruent, /*by_congruence=*/true);
  }

  // Does nothing for an id that has since lost its uses in a union.
  void RemakeParentsLater(Id id) {
    for (Slot slot = uses_.First(id); slot != kNoId; slot = uses_.Next(slot)) to_remake_.Push(nodes_.owner(slot));
  }

  void Remake(Id node) {
    if (!nodes_.live(node)) return;
    const Id id = Find(node);
    if (!analysis_.Merge(classes_[id].data, Make(node)).into_changed) return;
    new_data_.Push(id);
    MarkChanged(id);
    ModifyLater(id);
  }

  void ModifyLater(Id id) {
    if constexpr (HasModify()) to_modify_.Push(id);
  }

  void DrainModifications() {
    if constexpr (HasModify()) {
      if (std::exchange(modifying_, true)) return;
      while (!to_modify_.empty()) analysis_.Modify(*this, Find(to_modify_.Pop()));
      modifying_ = false;
    }
  }

  void MarkChanged(Id id) {
    if (!std::exchange(classes_[id].changed, true)) changed_.push_back(id);
  }

  Analysis analysis_;
  [[no_unique_address]] Log proofs_;
  internal::NodeStore<Op> nodes_;
  internal::UnionFind sets_;
  std::vector<Class> classes_;
  internal::Lists members_;  // For each canonical class, its live nodes that are not pruned.
  internal::Lists uses_;     // For each canonical class, the slots of live nodes that hold one of its ids.
  size_t class_count_ = 0;
  std::vector<Id> changed_;
  std::vector<Id> canonical_;  // Scratch.

  std::vector<Slot> stale_slots_;  // Their child may not be canonical.
  internal::Worklist new_data_;    // Classes whose parents have not seen their data.
  internal::Worklist to_remake_;   // Nodes.
  internal::Worklist to_modify_;   // Classes.
  bool modifying_ = false;
};

}  // namespace untwist::egraph
