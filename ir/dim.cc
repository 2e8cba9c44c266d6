#include "ir/dim.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace untwist::internal {
namespace {

using Atom = Dim::Atom;
using Term = Dim::Term;
using Terms = Dim::Terms;

constexpr int64_t kTop = std::numeric_limits<int64_t>::max();
constexpr int64_t kBottom = std::numeric_limits<int64_t>::min();

// Limits on an expression, so that a deep graph cannot make one grow without bound.
constexpr size_t kMostTerms = 32;
constexpr size_t kHighestDegree = 12;
constexpr size_t kLongestKey = 400;

// Higher degrees first, then by keys. Multiplication keeps this order, which long division needs.
int CompareAtoms(const Term& a, const Term& b) {
  if (a.atoms.size() != b.atoms.size()) return a.atoms.size() > b.atoms.size() ? -1 : 1;
  for (size_t i = 0; i < a.atoms.size(); ++i) {
    if (a.atoms[i] == b.atoms[i]) continue;
    if (const int order = a.atoms[i]->key.compare(b.atoms[i]->key); order != 0) return order;
  }
  return 0;
}

bool KeyBefore(const Dim::AtomPtr& a, const Dim::AtomPtr& b) { return a->key < b->key; }

// With the constant as a last term of no atoms.
Terms AllTerms(const Dim& dim) {
  Terms terms(dim.terms().begin(), dim.terms().end());
  if (dim.constant() != 0) terms.push_back({dim.constant(), {}});
  return terms;
}

std::string Format(const Dim& dim, std::string (*format_atom)(const Atom&)) {
  if (dim.is_constant()) return absl::StrCat(dim.constant());
  if (dim.is_unknown()) return "?";
  std::string text;
  for (const Term& term : AllTerms(dim)) {
    std::vector<std::string> factors;
    if (term.coefficient != 1 || term.atoms.empty()) factors.push_back(absl::StrCat(term.coefficient));
    for (const Dim::AtomPtr& atom : term.atoms) factors.push_back(format_atom(*atom));
    absl::StrAppend(&text, text.empty() || term.coefficient < 0 ? "" : "+", absl::StrJoin(factors, "*"));
  }
  return text;
}

std::string KeyOf(const Atom& atom) { return atom.key; }

std::string NameOfAtom(const Atom& atom) {
  constexpr const char* kNames[] = {"", "div", "min", "max", "broadcast"};
  if (atom.kind == Atom::Kind::kSymbol) return atom.name;
  return absl::StrCat(kNames[static_cast<int>(atom.kind)], "(", atom.left.ToString(), ",", atom.right.ToString(), ")");
}

Dim MakeAtom(Atom::Kind kind, Dim left, Dim right, int64_t lowest, int64_t highest) {
  std::string first = Format(left, KeyOf);
  std::string second = Format(right, KeyOf);
  if (first.size() + second.size() > kLongestKey) return Dim::Unknown();
  if (kind != Atom::Kind::kFloorDiv && first < second) {
    std::swap(first, second);
    std::swap(left, right);
  }
  std::string key = absl::StrCat("f", static_cast<int>(kind), "(", first, ",", second, ")");
  return Dim::Of({1, {std::make_shared<const Atom>(Atom{kind, std::move(key), lowest, highest, left, right})}});
}

bool Unbounded(int64_t bound) { return bound == kTop || bound == kBottom; }

int64_t MultiplyBounds(int64_t a, int64_t b) {
  int64_t product = 0;
  if (a == 0 || b == 0) return 0;
  if (Unbounded(a) || Unbounded(b) || __builtin_mul_overflow(a, b, &product))
    return (a < 0) == (b < 0) ? kTop : kBottom;
  return product;
}

int64_t AddBounds(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum = 0;
  return a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

// Whether `wide` is what it and `other` broadcast to.
bool Absorbs(const Dim& wide, const Dim& other) {
  if (other == wide || other == 1) return true;
  if (const Atom* atom = AsAtom(wide, Atom::Kind::kBroadcast)) {
    if (Absorbs(atom->left, other) || Absorbs(atom->right, other)) return true;
  }
  // min(n, c) is 1 only where n is, if c > 1.
  const Atom* atom = AsAtom(other, Atom::Kind::kMin);
  return atom != nullptr && atom->left == wide && atom->right.Lowest() > 1;
}

bool Divides(int64_t divisor, int64_t value) { return !(value == kBottom && divisor == -1) && value % divisor == 0; }

// Divides `term` in place. False if there is a remainder, and `term` is then of no use.
bool Divide(Term& term, const Term& divisor) {
  if (!Divides(divisor.coefficient, term.coefficient)) return false;
  term.coefficient /= divisor.coefficient;
  for (const Dim::AtomPtr& atom : divisor.atoms) {
    const auto* found = std::lower_bound(term.atoms.begin(), term.atoms.end(), atom, KeyBefore);
    if (found == term.atoms.end() || (*found)->key != atom->key) return false;
    term.atoms.erase(found);
  }
  return true;
}

int64_t FloorQuotient(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

// floor((divisor * q + r) / divisor) = q + floor(r / divisor), where each coefficient of r is in [0, divisor).
Dim FloorDivByConstant(const Dim& a, int64_t divisor) {
  Dim quotient;
  for (const Term& term : AllTerms(a)) {
    quotient = quotient + Dim::Of({FloorQuotient(term.coefficient, divisor), term.atoms});
  }
  const Dim rest = a - quotient * divisor;
  if (rest.Lowest() < 0) return Dim::Unknown();
  if (rest.Highest() < divisor) return quotient;
  // floor((floor(n / d) + c) / divisor) = floor((n + c * d) / (d * divisor))
  const Atom* inner = AsAtom(rest - rest.constant(), Atom::Kind::kFloorDiv);
  if (inner != nullptr && inner->right.is_constant()) {
    return quotient + FloorDiv(inner->left + inner->right * rest.constant(), inner->right * divisor);
  }
  const int64_t highest = rest.Highest() == kTop ? kTop : rest.Highest() / divisor;
  return quotient + MakeAtom(Atom::Kind::kFloorDiv, rest, divisor, rest.Lowest() / divisor, highest);
}

}  // namespace

Dim Dim::Symbol(int id, std::string name, bool from_input) {
  Atom atom{Atom::Kind::kSymbol, absl::StrCat("s", id), 0, kLargestSymbol, 0, 0, id, std::move(name), from_input};
  return Of({1, {std::make_shared<const Atom>(std::move(atom))}});
}

Dim Dim::Unknown() {
  Dim dim;
  dim.terms_ = std::make_shared<const Terms>();
  return dim;
}

Dim::Interval Dim::Bounds() const {
  if (is_unknown()) return {kBottom, kTop};
  Interval sum = {constant_, constant_};
  for (const Term& term : terms()) {
    Interval product = {term.coefficient, term.coefficient};
    for (const Dim::AtomPtr& atom : term.atoms) {
      const std::pair<int64_t, int64_t> ends =
          std::minmax({MultiplyBounds(product.lowest, atom->lowest), MultiplyBounds(product.lowest, atom->highest),
                       MultiplyBounds(product.highest, atom->lowest), MultiplyBounds(product.highest, atom->highest)});
      product = {ends.first, ends.second};
    }
    sum = {AddBounds(sum.lowest, product.lowest, kBottom), AddBounds(sum.highest, product.highest, kTop)};
  }
  return sum;
}

double Dim::Evaluate(absl::FunctionRef<double(const Atom&)> symbol) const {
  const auto value_of = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kSymbol) return symbol(atom);
    const double left = atom.left.Evaluate(symbol);
    const double right = atom.right.Evaluate(symbol);
    if (atom.kind == Atom::Kind::kFloorDiv) return right == 0 ? 0 : std::floor(left / right);
    // Sizes that are only guessed need not agree. The larger is the likelier to be known.
    if (atom.kind == Atom::Kind::kBroadcast && (left == 1 || right == 1)) return left * right;
    return atom.kind == Atom::Kind::kMin ? std::min(left, right) : std::max(left, right);
  };
  auto sum = static_cast<double>(constant_);
  for (const Term& term : terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const AtomPtr& atom : term.atoms) product *= value_of(*atom);
    sum += product;
  }
  return sum;
}

void Dim::ForEachSymbol(absl::FunctionRef<void(const Atom&)> visit) const {
  for (const Term& term : terms()) {
    for (const AtomPtr& atom : term.atoms) {
      if (atom->kind == Atom::Kind::kSymbol) visit(*atom);
      atom->left.ForEachSymbol(visit);
      atom->right.ForEachSymbol(visit);
    }
  }
}

std::string Dim::ToString() const { return Format(*this, NameOfAtom); }

Dim Dim::Of(Term term) { return term.atoms.empty() ? Dim(term.coefficient) : Sum({std::move(term)}); }

Dim Dim::Sum(Terms terms) {
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) { return CompareAtoms(a, b) < 0; });
  // Like terms add up in the last of them.
  for (size_t i = 1; i < terms.size(); ++i) {
    if (CompareAtoms(terms[i - 1], terms[i]) != 0) continue;
    int64_t& sum = terms[i].coefficient;
    if (__builtin_add_overflow(std::exchange(terms[i - 1].coefficient, 0), sum, &sum)) return Unknown();
  }
  const auto vanishes = [](const Term& term) { return term.coefficient == 0; };
  terms.erase(std::remove_if(terms.begin(), terms.end(), vanishes), terms.end());
  Dim dim;
  if (!terms.empty() && terms.back().atoms.empty()) {
    dim.constant_ = terms.back().coefficient;
    terms.pop_back();
  }
  if (terms.empty()) return dim;
  if (terms.size() > kMostTerms || terms[0].atoms.size() > kHighestDegree) return Unknown();
  dim.terms_ = std::make_shared<const Terms>(std::move(terms));
  return dim;
}

bool Dim::SameTerms(const Dim& a, const Dim& b) {
  return !a.is_constant() && !b.is_constant() &&
         std::equal(a.terms_->begin(), a.terms_->end(), b.terms_->begin(), b.terms_->end(),
                    [](const Term& x, const Term& y) { return x.coefficient == y.coefficient && !CompareAtoms(x, y); });
}

size_t Dim::HashTerms() const {
  size_t hash = 0;
  for (const Term& term : terms()) {
    for (const AtomPtr& atom : term.atoms) hash = absl::HashOf(hash, term.coefficient, atom->hash);
  }
  return hash;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    int64_t sum = 0;
    return __builtin_add_overflow(a.constant_, b.constant_, &sum) ? Dim::Unknown() : sum;
  }
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  Terms terms = AllTerms(a);
  for (Term& term : AllTerms(b)) terms.push_back(std::move(term));
  return Dim::Sum(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

Dim Dim::Multiply(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return Unknown();
  if (a == 1 || b == 1) return a == 1 ? b : a;
  int64_t product = 0;
  Terms terms;
  const Terms right = AllTerms(b);
  for (const Term& x : AllTerms(a)) {
    for (const Term& y : right) {
      if (__builtin_mul_overflow(x.coefficient, y.coefficient, &product)) return Dim::Unknown();
      Term& term = terms.emplace_back(Term{product});
      std::merge(x.atoms.begin(), x.atoms.end(), y.atoms.begin(), y.atoms.end(), std::back_inserter(term.atoms),
                 KeyBefore);
    }
  }
  return Dim::Sum(std::move(terms));
}

const Atom* AsAtom(const Dim& dim, Atom::Kind kind) {
  if (dim.constant() != 0 || dim.terms().size() != 1) return nullptr;
  const Term& term = dim.terms()[0];
  return term.coefficient == 1 && term.atoms.size() == 1 && term.atoms[0]->kind == kind ? term.atoms[0].get() : nullptr;
}

std::optional<Dim> ExactDiv(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown() || b == 0) return std::nullopt;
  if (a.is_constant() && b.is_constant()) {
    return Divides(b.constant(), a.constant()) ? std::optional<Dim>(a.constant() / b.constant()) : std::nullopt;
  }
  if (a == b || b == 1) return b == 1 ? a : 1;
  const Terms divisor = AllTerms(b);
  if (divisor.size() == 1) {
    Terms terms = AllTerms(a);
    const auto divide = [&](Term& term) { return Divide(term, divisor.front()); };
    return std::all_of(terms.begin(), terms.end(), divide) ? std::optional(Dim::Sum(std::move(terms))) : std::nullopt;
  }
  Dim quotient;
  for (Dim rest = a; rest != 0;) {
    if (rest.is_unknown() || quotient.is_unknown()) return std::nullopt;
    Term step = AllTerms(rest).front();
    if (!Divide(step, divisor.front())) return std::nullopt;
    quotient = quotient + Dim::Of(step);
    rest = rest - Dim::Of(step) * b;
  }
  return quotient.is_unknown() ? std::nullopt : std::optional(quotient);
}

Dim FloorDiv(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.Lowest() < 0 || b == 0) return Dim::Unknown();
  if (const std::optional<Dim> quotient = ExactDiv(a, b)) return *quotient;
  if (a.is_constant() && b.is_constant()) return FloorQuotient(a.constant(), b.constant());
  if (b.is_constant()) return FloorDivByConstant(a, b.constant());
  return a.Lowest() < 0 ? Dim::Unknown() : MakeAtom(Atom::Kind::kFloorDiv, a, b, 0, a.Highest());
}

bool AtMost(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return false;
  if (a.is_constant() && b.is_constant()) return a.constant() <= b.constant();
  if (b == kTop || a == kBottom || (b - a).Lowest() >= 0) return true;
  if (!Unbounded(a.Highest()) && a.Highest() <= b.Lowest()) return true;
  if (const Atom* atom = AsAtom(a, Atom::Kind::kMin)) return atom->left == b || atom->right == b;
  if (const Atom* atom = AsAtom(a, Atom::Kind::kFloorDiv)) {
    return atom->right.is_constant() && (b * atom->right + atom->right - 1 - atom->left).Lowest() >= 0;
  }
  const Atom* atom = AsAtom(b, Atom::Kind::kMax);
  return atom != nullptr && (atom->left == a || atom->right == a);
}

Dim Min(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (AtMost(a, b)) return a;
  if (AtMost(b, a)) return b;
  return MakeAtom(Atom::Kind::kMin, a, b, std::min(a.Lowest(), b.Lowest()), std::min(a.Highest(), b.Highest()));
}

Dim Max(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (AtMost(a, b)) return b;
  if (AtMost(b, a)) return a;
  return MakeAtom(Atom::Kind::kMax, a, b, std::max(a.Lowest(), b.Lowest()), std::max(a.Highest(), b.Highest()));
}

std::optional<Dim> Broadcast(const Dim& a, const Dim& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (a.is_constant() && b.is_constant()) return a == b ? std::optional(a) : std::nullopt;
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (Absorbs(a, b) || a.Lowest() > 1) return a;
  if (Absorbs(b, a) || b.Lowest() > 1) return b;
  return MakeAtom(Atom::Kind::kBroadcast, a, b, std::max<int64_t>(0, std::min(a.Lowest(), b.Lowest())),
                  std::max(a.Highest(), b.Highest()));
}

Dim Product(absl::Span<const Dim> dims) {
  int64_t fixed = 1;
  bool overflows = false;
  Dim open = 1;
  for (const Dim& dim : dims) {
    if (dim == 0) return 0;
    if (dim.is_constant()) {
      overflows |= __builtin_mul_overflow(fixed, dim.constant(), &fixed);
    } else {
      open = open * dim;
    }
  }
  return overflows ? Dim::Unknown() : open * fixed;
}

Shape ToShape(absl::Span<const int64_t> dims) { return {dims.begin(), dims.end()}; }

std::optional<std::vector<int64_t>> ToInts(absl::Span<const Dim> dims) {
  if (!std::ranges::all_of(dims, &Dim::is_constant)) return std::nullopt;
  std::vector<int64_t> values(dims.size());
  std::ranges::transform(dims, values.begin(), &Dim::constant);
  return values;
}

std::string ToString(absl::Span<const Dim> dims) {
  const auto append = [](std::string* text, const Dim& dim) { text->append(dim.ToString()); };
  return absl::StrCat("[", absl::StrJoin(dims, ",", append), "]");
}

}  // namespace untwist::internal
