#include "extract/emit/sizes.h"

#include <algorithm>
#include <utility>

#include "ir/layout.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int kWhereSince = 9;
constexpr int kIntegerMinSince = 12;
constexpr int kShapeRangeSince = 15;

// How many of the latest sizes are tried as the one operand of a size that no tensor has.
constexpr size_t kMostTried = 32;

}  // namespace

void SizeEmitter::Offer(const std::string& name, const Shape& shape, bool preferred) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis].is_constant() || shape[axis].is_unknown()) continue;
    const auto [found, is_new] = places_.try_emplace(shape[axis]);
    if (is_new) known_.push_back(shape[axis]);
    if (is_new || !found->second.preferred) found->second = {name, shape, preferred};
  }
}

absl::StatusOr<std::string> SizeEmitter::Emit(const std::vector<Dim>& sizes) {
  if (const std::optional<Ints> values = ToInts(sizes)) return builder_.AddConstant(Tensor::FromInts(*values), "sizes");
  if (const auto found = emitted_.find(sizes); found != emitted_.end()) return found->second;
  if (std::optional<Place> place = PlaceOfAll(sizes)) return Read(*place, sizes);
  ASSIGN_OR_RETURN(Node node, sizes.size() == 1 ? Compute(sizes[0]) : Join(sizes));
  return Define(sizes, std::move(node));
}

std::optional<SizeEmitter::Place> SizeEmitter::PlaceOfAll(absl::Span<const Dim> sizes) const {
  for (const Dim& size : sizes) {
    const auto found = places_.find(size);
    if (found == places_.end()) continue;
    const auto has = [&](const Dim& other) { return std::ranges::count(found->second.shape, other) > 0; };
    if (std::ranges::all_of(sizes, has)) return found->second;
  }
  return std::nullopt;
}

// Each part is a run of constants, a run of sizes of one tensor, or one other size.
absl::StatusOr<Node> SizeEmitter::Join(const std::vector<Dim>& sizes) {
  Node concat = {.op = "Concat", .attributes = {{"axis", int64_t{0}}}};
  for (auto first = sizes.begin(); first != sizes.end();) {
    auto last = first + 1;
    while (last != sizes.end() && last->is_constant() == first->is_constant() &&
           (first->is_constant() || PlaceOfAll(Shape(first, last + 1)))) {
      ++last;
    }
    const auto is_there = [&](const Dim& size) { return emitted_.contains(Shape{size}); };
    if (std::all_of(first, last, is_there)) last = first + 1;
    ASSIGN_OR_RETURN(concat.inputs.emplace_back(), Emit({first, last}));
    first = last;
  }
  return concat;
}

std::string SizeEmitter::Read(const Place& place, const std::vector<Dim>& sizes) {
  for (const Dim& size : place.shape) {
    if (const auto found = places_.find(size); found != places_.end())
      found->second = {place.tensor, place.shape, true};
  }
  const auto gather = [&](const std::vector<Dim>& part) {
    Ints axes;
    for (const Dim& size : part) axes.push_back(std::ranges::find(place.shape, size) - place.shape.begin());
    return Node{"Gather", {emitted_.at(place.shape), builder_.AddConstant(Tensor::FromInts(axes), "axes")}};
  };
  if (!emitted_.contains(place.shape)) {
    Node shape = {"Shape", {place.tensor}};
    const auto [first, is_first] = first_reads_.try_emplace(place.tensor, sizes);
    const int64_t start =
        std::search(place.shape.begin(), place.shape.end(), sizes.begin(), sizes.end()) - place.shape.begin();
    if (is_first && opset_ >= kShapeRangeSince && start < std::ssize(place.shape) && sizes != place.shape) {
      if (start > 0) shape.Set("start", start);
      shape.Set("end", start + std::ssize(sizes));
      return Define(sizes, std::move(shape));
    }
    shape.outputs = {NameFor(place.shape)};
    if (is_first) {
      builder_.AddNode(std::move(shape));
    } else {
      Node part = gather(first->second);
      part.outputs = {emitted_.at(first->second)};
      builder_.Replace({std::move(shape), std::move(part)});
    }
  }
  return sizes == place.shape ? emitted_.at(sizes) : Define(sizes, gather(sizes));
}

absl::StatusOr<Node> SizeEmitter::Compute(const Dim& size) {
  const absl::Span<const Dim::Term> terms = size.terms();
  const Dim first_atom = Dim::Of({1, {terms[0].atoms[0]}});
  for (size_t i = 0; i < std::min(known_.size(), kMostTried); ++i) {
    const Dim known = known_.rbegin()[static_cast<int64_t>(i)];
    if ((size - known).is_constant()) return Binary("Add", known, size - known);
    if (const auto factor = ExactDiv(size, known); factor && factor->is_constant())
      return Binary("Mul", known, *factor);
    if (const auto divisor = ExactDiv(known, size); divisor && divisor->is_constant())
      return Binary("Div", known, *divisor);
  }
  if (size == first_atom) return ComputeAtom(*terms[0].atoms[0]);
  if (size.constant() != 0) return Binary("Add", size - size.constant(), size.constant());
  if (terms.size() > 1) return Binary("Add", Dim::Of(terms[0]), size - Dim::Of(terms[0]));
  if (terms[0].coefficient != 1) return Binary("Mul", Dim::Of({1, terms[0].atoms}), terms[0].coefficient);
  return Binary("Mul", first_atom, *ExactDiv(size, first_atom));
}

absl::StatusOr<Node> SizeEmitter::ComputeAtom(const Dim::Atom& atom) {
  using Kind = Dim::Atom::Kind;
  if (atom.kind == Kind::kSymbol) return Unsupported("no tensor has the size ", Quoted(atom.name));
  if (atom.kind == Kind::kFloorDiv) return Binary("Div", atom.left, atom.right);
  if (atom.kind != Kind::kBroadcast && opset_ >= kIntegerMinSince) {
    return Binary(atom.kind == Kind::kMin ? "Min" : "Max", atom.left, atom.right);
  }
  ASSIGN_OR_RETURN(const std::string left, Emit({atom.left}));
  ASSIGN_OR_RETURN(const std::string right, Emit({atom.right}));
  const bool is_old = opset_ < kWhereSince;
  std::string takes_right;
  if (atom.kind == Kind::kBroadcast) {
    ASSIGN_OR_RETURN(Node is_one, Binary("Equal", atom.left, 1));
    takes_right = Add(std::move(is_one));
  } else {
    // The opsets that lack Where order only floats, in which a difference keeps its sign.
    std::vector<std::string> sides = {left, right};
    if (is_old) {
      sides = {Cast(Add({"Sub", sides}), DataType::kFloat32),
               builder_.AddConstant(Tensor::From<float>(DataType::kFloat32, {}, {0}), "zero")};
    }
    takes_right = Add({atom.kind == Kind::kMin ? "Greater" : "Less", std::move(sides)});
  }
  if (!is_old) return Node{"Where", {takes_right, right, left}};
  return Node{"Add", {left, Add({"Mul", {Cast(takes_right, DataType::kInt64), Add({"Sub", {right, left}})}})}};
}

std::string SizeEmitter::Cast(const std::string& name, DataType type) {
  Node cast = {"Cast", {name}};
  cast.Set("to", static_cast<int64_t>(type));
  return Add(std::move(cast));
}

absl::StatusOr<Node> SizeEmitter::Binary(const char* op, const Dim& left, const Dim& right) {
  ASSIGN_OR_RETURN(const std::string a, Emit({left}));
  ASSIGN_OR_RETURN(const std::string b, Emit({right}));
  return Node{op, {a, b}};
}

std::string SizeEmitter::NameFor(const std::vector<Dim>& sizes) {
  const auto found = reserved_.find(sizes);
  return emitted_[sizes] = found != reserved_.end() ? found->second : builder_.NewName("size");
}

std::string SizeEmitter::Define(const std::vector<Dim>& sizes, Node node) {
  node.outputs = {NameFor(sizes)};
  builder_.AddNode(std::move(node));
  return emitted_.at(sizes);
}

std::string SizeEmitter::Add(Node node) {
  std::string name = builder_.NewName("size");
  node.outputs = {name};
  builder_.AddNode(std::move(node));
  return name;
}

}  // namespace untwist::internal
