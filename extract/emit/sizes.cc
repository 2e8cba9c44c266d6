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
    if (is_new || !found->second.preferred) found->second = {name, shape, axis, preferred};
  }
}

absl::StatusOr<std::string> SizeEmitter::Emit(const std::vector<Dim>& sizes) {
  if (const std::optional<Ints> values = ToInts(sizes)) return builder_.AddConstant(Tensor::FromInts(*values), "sizes");
  if (const auto found = emitted_.find(sizes); found != emitted_.end()) return found->second;
  ASSIGN_OR_RETURN(std::string name, Build(sizes));
  return emitted_[sizes] = std::move(name);
}

absl::StatusOr<std::string> SizeEmitter::Build(const std::vector<Dim>& sizes) {
  if (RunLength(sizes) == sizes.size()) return Read(Place(places_.at(sizes[0])), std::ssize(sizes));
  if (sizes.size() == 1) return Compute(sizes[0]);
  Node concat = {"Concat"};
  concat.Set("axis", int64_t{0});
  for (auto first = sizes.begin(); first != sizes.end();) {
    const auto last =
        first->is_constant() ? std::find_if_not(first, sizes.end(), std::mem_fn(&Dim::is_constant)) : first + 1;
    ASSIGN_OR_RETURN(concat.inputs.emplace_back(), Emit({first, last}));
    first = last;
  }
  return Add(std::move(concat));
}

size_t SizeEmitter::RunLength(absl::Span<const Dim> sizes) const {
  const auto found = places_.find(sizes[0]);
  if (found == places_.end()) return 0;
  const Place& place = found->second;
  return std::mismatch(sizes.begin(), sizes.end(), place.shape.begin() + place.axis, place.shape.end()).first -
         sizes.begin();
}

std::string SizeEmitter::Read(const Place& place, int64_t count) {
  Node shape = {"Shape", {place.tensor}};
  if (count == std::ssize(place.shape)) return Add(std::move(shape));
  if (opset_ >= kShapeRangeSince) {
    if (place.axis > 0) shape.Set("start", place.axis);
    shape.Set("end", place.axis + count);
    return Add(std::move(shape));
  }
  const auto [whole, is_new] = emitted_.try_emplace(place.shape);
  if (is_new) whole->second = Add(std::move(shape));
  Ints axes = Iota(count);
  for (int64_t& axis : axes) axis += place.axis;
  return Add({"Gather", {whole->second, builder_.AddConstant(Tensor::FromInts(axes), "axes")}});
}

absl::StatusOr<std::string> SizeEmitter::Compute(const Dim& size) {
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

absl::StatusOr<std::string> SizeEmitter::ComputeAtom(const Dim::Atom& atom) {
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
    ASSIGN_OR_RETURN(takes_right, Binary("Equal", atom.left, 1));
  } else {
    // The opsets that lack Where order only floats, in which a difference keeps its sign.
    std::vector<std::string> sides = {left, right};
    if (is_old) {
      sides = {Cast(Add({"Sub", sides}), DataType::kFloat32),
               builder_.AddConstant(Tensor::From<float>(DataType::kFloat32, {}, {0}), "zero")};
    }
    takes_right = Add({atom.kind == Kind::kMin ? "Greater" : "Less", std::move(sides)});
  }
  if (!is_old) return Add({"Where", {takes_right, right, left}});
  return Add({"Add", {left, Add({"Mul", {Cast(takes_right, DataType::kInt64), Add({"Sub", {right, left}})}})}});
}

std::string SizeEmitter::Cast(const std::string& name, DataType type) {
  Node cast = {"Cast", {name}};
  cast.Set("to", static_cast<int64_t>(type));
  return Add(std::move(cast));
}

absl::StatusOr<std::string> SizeEmitter::Binary(const char* op, const Dim& left, const Dim& right) {
  ASSIGN_OR_RETURN(const std::string a, Emit({left}));
  ASSIGN_OR_RETURN(const std::string b, Emit({right}));
  return Add({op, {a, b}});
}

std::string SizeEmitter::Add(Node node) {
  std::string name = builder_.NewName("size");
  node.outputs = {name};
  builder_.AddNode(std::move(node));
  return name;
}

}  // namespace untwist::internal
