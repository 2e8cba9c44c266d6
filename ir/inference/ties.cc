#include "ir/inference/ties.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "ir/declared.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

// Sizes with labels, as in einsum: those of one label meet. Axes that broadcast count back from -1.
using Labelled = std::vector<std::pair<int64_t, Dim>>;

constexpr int64_t kSummedLabel = 0;

// Each size is compared with at most this many of its label.
constexpr size_t kMostSizesMet = 8;

// Empty if the rank is not known.
absl::Span<const Dim> SizesOfOperand(const Call& call, size_t index) {
  const Value* operand = call.input(index);
  return operand != nullptr && operand->shape ? absl::MakeConstSpan(*operand->shape) : absl::Span<const Dim>();
}

void LabelFromEnd(absl::Span<const Dim> sizes, Labelled& labelled) {
  int64_t label = -std::ssize(sizes);
  for (const Dim& size : sizes) labelled.emplace_back(label++, size);
}

Labelled LabelMatMul(absl::Span<const Dim> left, absl::Span<const Dim> right) {
  if (left.empty() || right.empty()) return {};
  Labelled labelled = {{kSummedLabel, left.back()}, {kSummedLabel, right.size() == 1 ? right[0] : right.end()[-2]}};
  for (const absl::Span<const Dim> sizes : {left, right}) {
    if (sizes.size() > 2) LabelFromEnd(sizes.first(sizes.size() - 2), labelled);
  }
  return labelled;
}

Labelled LabelGemm(const Call& call) {
  const absl::Span<const Dim> left = SizesOfOperand(call, 0);
  const absl::Span<const Dim> right = SizesOfOperand(call, 1);
  if (left.size() != 2 || right.size() != 2) return {};
  const size_t rows = call.node.GetOr<int64_t>("transA", 0) != 0 ? 1 : 0;
  const size_t columns = call.node.GetOr<int64_t>("transB", 0) != 0 ? 0 : 1;
  Labelled labelled = {{kSummedLabel, left[1 - rows]}, {kSummedLabel, right[1 - columns]}};
  LabelFromEnd({left[rows], right[columns]}, labelled);
  LabelFromEnd(SizesOfOperand(call, 2), labelled);
  return labelled;
}

// By the terms of an Einsum's equation. An axis named _ meets no other.
Labelled LabelByTerms(const Call& call, absl::string_view equation) {
  const std::string text = absl::StrReplaceAll(equation, {{" ", ""}, {"...", "."}});
  const std::vector<std::string> terms = absl::StrSplit(text.substr(0, text.find("->")), ',');
  Labelled labelled;
  for (size_t index = 0; index < terms.size(); ++index) {
    absl::Span<const Dim> sizes = SizesOfOperand(call, index);
    const int64_t hidden = std::ssize(sizes) - std::ssize(terms[index]) + 1;
    if (hidden < 0) continue;
    for (const char letter : terms[index]) {
      const absl::Span<const Dim> own = sizes.subspan(0, letter == '.' ? hidden : 1);
      if (letter == '.') LabelFromEnd(own, labelled);
      if (letter != '.' && letter != '_' && !own.empty()) labelled.emplace_back(letter, own[0]);
      sizes.remove_prefix(own.size());
    }
  }
  return labelled;
}

Labelled LabelAttention(const Call& call) {
  // Since opset 24 a mask may be shorter than the keys.
  const bool spans_keys = call.input(4) == nullptr && call.opset < 24;
  const absl::string_view parts = SizesOfOperand(call, 0).size() == 4 ? "b_q_, b_k_, b_k_," : "bq_, bk_, bk_,";
  const absl::string_view mask = SizesOfOperand(call, 3).size() == 4 ? "b_q" : "...q";
  return LabelByTerms(call, absl::StrCat(parts, mask, spans_keys ? "k" : "_", ", b_p_, b_p_"));
}

// The updates end in the axes of the data that the indices do not address.
Labelled LabelScatter(const Call& call) {
  const absl::Span<const Dim> data = SizesOfOperand(call, 0);
  const absl::Span<const Dim> indices = SizesOfOperand(call, 1);
  const int64_t addressed = indices.empty() || !indices.back().is_constant() ? 0 : indices.back().constant();
  if (addressed < 1 || addressed > std::ssize(data)) return {};
  Labelled labelled;
  LabelFromEnd(data.subspan(addressed), labelled);
  LabelFromEnd(SizesOfOperand(call, 2), labelled);
  return labelled;
}

bool BroadcastsItsOperands(const Node& node) {
  const auto is_row = [&](const Op& row) { return node.op == row.name; };
  return std::ranges::any_of(BinaryOps(), is_row) || std::ranges::any_of(MixedOps(), is_row);
}

Labelled LabelOperands(const Call& call) {
  const Node& node = call.node;
  if (!node.IsStandard()) return {};
  if (node.op == "MatMul" || node.op == "MatMulInteger" || node.op == "QLinearMatMul") {
    return LabelMatMul(SizesOfOperand(call, 0), SizesOfOperand(call, node.op == "QLinearMatMul" ? 3 : 1));
  }
  if (node.op == "Gemm") return LabelGemm(call);
  if (node.op == "Einsum") return LabelByTerms(call, node.GetOr<std::string>("equation", ""));
  if (node.op == "Attention") return LabelAttention(call);
  if (node.op == "RotaryEmbedding") {
    return LabelByTerms(call, call.input(3) != nullptr ? "b...s_, p_, p_, bs" : "b...s_, bs_, bs_");
  }
  if (node.op == "ScatterND") return LabelScatter(call);
  const bool joins = node.op == "Concat";
  if (!joins && !BroadcastsItsOperands(node)) return {};
  Labelled labelled;
  size_t rank = 0;
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    LabelFromEnd(SizesOfOperand(call, index), labelled);
    rank = std::max(rank, SizesOfOperand(call, index).size());
  }
  if (!joins) return labelled;
  const int64_t axis = node.GetOr<int64_t>("axis", 0);
  const int64_t joined = axis < 0 ? axis : axis - static_cast<int64_t>(rank);
  std::erase_if(labelled, [&](const auto& entry) { return entry.first == joined; });
  return labelled;
}

// Numerator and denominator. A quotient by symbols is what a Reshape makes of its -1, and so has no remainder.
std::pair<Dim, Dim> AsFraction(const Dim& dim) {
  const Dim::Atom* quotient = AsAtom(dim, Dim::Atom::Kind::kFloorDiv);
  const bool is_exact = quotient != nullptr && !quotient->right.is_constant();
  return is_exact ? std::pair(quotient->left, quotient->right) : std::pair(dim, Dim(1));
}

// The factors of `term` that `other` lacks, in the order of their names.
std::vector<Dim::AtomPtr> OwnFactors(const Dim::Term& term, const Dim::Term& other) {
  std::vector<Dim::AtomPtr> own;
  std::ranges::set_difference(term.atoms, other.atoms, std::back_inserter(own), {}, &Dim::Atom::key, &Dim::Atom::key);
  std::ranges::sort(own, {}, &Dim::Atom::name);
  return own;
}

}  // namespace

Ties::Ties(const std::vector<Declaration>& inputs) {
  absl::flat_hash_map<int, Dim> identities;
  absl::flat_hash_set<absl::string_view> names;
  for (const Declaration& input : inputs) {
    Value& value = inputs_.emplace_back(Declared(input));
    for (size_t axis = 0; value.shape && axis < value.shape->size(); ++axis) {
      Dim& dim = (*value.shape)[axis];
      if (!dim.is_unknown()) continue;
      const DeclaredDim& declared = (*input.shape)[axis];
      if (const auto found = identities.find(declared.identity); found != identities.end()) {
        dim = found->second;
        continue;
      }
      const std::string* name = NameOfSize(declared);
      dim = Dim::Symbol(symbols(), name != nullptr ? *name : absl::StrCat(input.name, ".", axis), /*from_input=*/true);
      symbols_.push_back({dim, name != nullptr ? *name : "", symbols()});
      if (declared.identity != 0) identities[declared.identity] = dim;
      if (name != nullptr && !names.insert(*name).second) ++possible_;
    }
  }
}

int Ties::Root(int id) {
  while (symbols_[id].parent != id) id = symbols_[id].parent = symbols_[symbols_[id].parent].parent;
  return id;
}

// Whether `atom` is a named symbol of an input that is not tied to a broadcast.
bool Ties::IsFree(const Dim::Atom& atom) {
  return atom.from_input && !symbols_[atom.id].name.empty() && !symbols_[Root(atom.id)].value;
}

void Ties::Learn(const Call& call) {
  if (count_ == possible_ || call.inputs.size() < 2) return;
  absl::flat_hash_map<int64_t, Shape> met;
  for (const auto& [label, size] : LabelOperands(call)) {
    if (size.is_constant()) continue;
    Shape& others = met[label];
    if (std::ranges::count(others, size) > 0) continue;
    for (const Dim& other : others) {
      TieFactors(size, other);
      TieToBroadcast(size, other);
      TieToBroadcast(other, size);
    }
    if (others.size() < kMostSizesMet) others.push_back(size);
  }
}

void Ties::TieFactors(const Dim& a, const Dim& b) {
  const auto [above_a, below_a] = AsFraction(a);
  const auto [above_b, below_b] = AsFraction(b);
  const Dim difference = above_a * below_b - above_b * below_a;
  const absl::Span<const Dim::Term> terms = difference.terms();
  if (terms.size() != 2 || difference.constant() != 0 || Dim(terms[0].coefficient) + terms[1].coefficient != 0) return;
  const std::vector<Dim::AtomPtr> left = OwnFactors(terms[0], terms[1]);
  const std::vector<Dim::AtomPtr> right = OwnFactors(terms[1], terms[0]);
  const auto match = [&](const Dim::AtomPtr& x, const Dim::AtomPtr& y) {
    return IsFree(*x) && IsFree(*y) && x->name == y->name;
  };
  if (!std::ranges::equal(left, right, match) || std::ranges::adjacent_find(left, match) != left.end()) return;
  for (size_t i = 0; i < left.size(); ++i) {
    const int x = Root(left[i]->id);
    const int y = Root(right[i]->id);
    symbols_[std::max(x, y)].parent = std::min(x, y);
    if (x != y) ++count_;
  }
}

void Ties::TieToBroadcast(const Dim& single, const Dim& broadcast) {
  const Dim::Atom* symbol = AsAtom(single, Dim::Atom::Kind::kSymbol);
  const Dim::Atom* both = AsAtom(broadcast, Dim::Atom::Kind::kBroadcast);
  if (symbol == nullptr || both == nullptr || !IsFree(*symbol)) return;
  for (const Dim* side : {&both->left, &both->right}) {
    const Dim::Atom* part = AsAtom(*side, Dim::Atom::Kind::kSymbol);
    if (part == nullptr || !IsFree(*part) || part->name != symbol->name || Root(part->id) == Root(symbol->id)) return;
  }
  symbols_[Root(symbol->id)].value = broadcast;
  ++count_;
}

void Ties::Apply(Value& value) {
  for (std::optional<std::vector<Dim>>* dims : {&value.shape, &value.symbolic}) {
    if (!*dims) continue;
    for (Dim& dim : **dims) {
      if (Dim applied = Applied(dim); !applied.is_unknown()) dim = std::move(applied);
    }
  }
}

Dim Ties::Applied(const Dim& dim) {
  bool changes = false;
  dim.ForEachSymbol([&](const Dim::Atom& symbol) {
    changes |= symbol.from_input && (Root(symbol.id) != symbol.id || symbols_[symbol.id].value);
  });
  if (!changes) return dim;
  Dim sum = dim.constant();
  for (const Dim::Term& term : dim.terms()) {
    Dim product = term.coefficient;
    for (const Dim::AtomPtr& atom : term.atoms) product = product * Applied(atom);
    sum = sum + product;
  }
  return sum;
}

Dim Ties::Applied(const Dim::AtomPtr& atom) {
  using Kind = Dim::Atom::Kind;
  if (atom->kind == Kind::kSymbol) {
    if (!atom->from_input) return Dim::Of({1, {atom}});
    const Symbol& root = symbols_[Root(atom->id)];
    return root.value ? Applied(*root.value) : root.dim;
  }
  const Dim left = Applied(atom->left);
  const Dim right = Applied(atom->right);
  if (atom->kind == Kind::kFloorDiv) return FloorDiv(left, right);
  if (atom->kind == Kind::kBroadcast) return Broadcast(left, right).value_or(Dim::Unknown());
  return atom->kind == Kind::kMin ? Min(left, right) : Max(left, right);
}

}  // namespace untwist::internal
