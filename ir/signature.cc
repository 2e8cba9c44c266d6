#include "ir/signature.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace untwist::internal {
namespace {

using Kind = Axis::Kind;

// The size of a free axis on the ports that have it.
Dim Extent(const Axis& axis) {
  for (const Dim& size : axis.sizes) {
    if (size != 1) return size;
  }
  return 1;
}

// A factor of the free axis `axis`.
Axis Piece(Axis axis, const Dim& extent) {
  for (Dim& size : axis.sizes) {
    if (size != 1) size = extent;
  }
  return axis;
}

bool OnSamePorts(const Axis& a, const Axis& b) {
  return std::equal(a.sizes.begin(), a.sizes.end(), b.sizes.begin(),
                    [](const Dim& x, const Dim& y) { return (x == 1) == (y == 1); });
}

// The free axis that scaling `scalable` by `factor` stands for.
Axis ScaleAxis(const Axis& scalable, const Dim& factor) {
  Axis axis;
  axis.sizes.assign(scalable.sizes.size(), factor);
  if (scalable.scalar_port >= 0) axis.sizes[scalable.scalar_port] = 1;
  return axis;
}

template <typename Visit>
void ForEachScaling(Axis& scalable, Visit visit) {
  for (int port = 0; port < std::ssize(scalable.sizes); ++port) {
    if (port != scalable.scalar_port) visit(scalable.sizes[port]);
  }
  for (Dim& parameter : scalable.parameters) visit(parameter);
}

// Divides `scalable` by the greatest common divisor of its sizes and parameters, and returns that.
int64_t Reduce(Axis& scalable) {
  int64_t divisor = 0;
  ForEachScaling(scalable, [&](const Dim& dim) {
    divisor = std::gcd(divisor, dim.constant());
    for (const Dim::Term& term : dim.terms()) divisor = std::gcd(divisor, term.coefficient);
  });
  if (divisor <= 1) return 1;
  ForEachScaling(scalable, [&](Dim& dim) { dim = *ExactDiv(dim, divisor); });
  return divisor;
}

void AppendMerging(Axes& axes, Axis axis) {
  if (axis.kind == Kind::kFree && Extent(axis) == 1) return;
  if (axis.kind == Kind::kFree && !axes.empty() && axes.back().kind == Kind::kFree && axes.back().role == axis.role &&
      OnSamePorts(axes.back(), axis)) {
    axes.back() = Piece(axis, Extent(axes.back()) * Extent(axis));
  } else {
    axes.push_back(std::move(axis));
  }
}

// Orders of all `count` pieces in which those of `present` keep its order, likeliest first.
std::vector<Ints> PlaceAbsent(const Ints& present, int64_t count) {
  std::vector<bool> is_present(count);
  for (const int64_t piece : present) is_present[piece] = true;
  Ints absent = Iota(count);
  std::erase_if(absent, [&](int64_t piece) { return is_present[piece]; });
  if (absent.empty()) return {present};

  // Each run of absent pieces stays behind the piece before it; one at either end stays there.
  const int64_t last = *std::max_element(present.begin(), present.end());
  Ints behind = Iota(*std::min_element(present.begin(), present.end()));
  for (const int64_t piece : present) {
    behind.push_back(piece);
    for (int64_t next = piece + 1; next < last && !is_present[next]; ++next) behind.push_back(next);
  }
  // Or it stays in front of the piece after it.
  Ints in_front;
  for (const int64_t piece : present) {
    int64_t first = piece;
    while (first > 0 && !is_present[first - 1]) --first;
    for (; first <= piece; ++first) in_front.push_back(first);
  }
  for (int64_t piece = last + 1; piece < count; ++piece) {
    behind.push_back(piece);
    in_front.push_back(piece);
  }
  std::vector<Ints> orders = {behind};
  const auto offer = [&](Ints order) {
    if (std::find(orders.begin(), orders.end(), order) == orders.end()) orders.push_back(std::move(order));
  };
  offer(in_front);
  // Or all go to one place.
  for (int64_t place = std::ssize(present); place >= 0; --place) {
    Ints order = present;
    order.insert(order.begin() + place, absent.begin(), absent.end());
    offer(std::move(order));
  }
  return orders;
}

// One way of `Regroup`: takes the dimensions of a shape from the front of the axes.
class Regrouper {
 public:
  // `fill_ones`: the axes that the port lacks stand for the shape's 1s. `scale_absent`: a scalable axis that the port
  // lacks joins the next dimension.
  Regrouper(const Axes& axes, int port, bool fill_ones, bool scale_absent)
      : rest_(axes.rbegin(), axes.rend()), port_(port), fill_ones_(fill_ones), scale_absent_(scale_absent) {}

  std::optional<Axes> Fit(const Shape& shape, size_t ports) && {
    unit_.sizes.assign(ports, 1);
    int ones = 0;
    for (const Dim& dim : shape) {
      if (dim == 1) {
        ++ones;
        continue;
      }
      TakeAbsent(std::exchange(ones, 0));
      if (!Take(dim)) return std::nullopt;
    }
    TakeAbsent(ones);
    return rest_.empty() ? std::optional(std::move(done_)) : std::nullopt;
  }

 private:
  // Whether the first of the remaining axes can take a factor of the second.
  bool CanScale() const {
    if (rest_.size() < 2 || rest_.back().kind != Kind::kScalable) return false;
    const Axis& inner = rest_[rest_.size() - 2];
    return inner == ScaleAxis(rest_.back(), Extent(inner));
  }

  void TakeAbsent(int ones) {
    const size_t first = done_.size();
    while (!rest_.empty() && rest_.back().sizes[port_] == 1 && !(scale_absent_ && CanScale())) {
      done_.push_back(std::move(rest_.back()));
      rest_.pop_back();
      if (fill_ones_) --ones;
    }
    done_.insert(done_.begin() + first, std::max(ones, 0), unit_);
  }

  // Takes `factor` from the front of the first remaining axis, which is free.
  bool Cut(const Dim& factor) {
    const std::optional<Dim> left = ExactDiv(Extent(rest_.back()), factor);
    if (!left || left->Lowest() < 0) return false;
    rest_.back() = Piece(rest_.back(), *left);
    if (*left == 1) rest_.pop_back();
    return true;
  }

  bool Take(const Dim& dim) {
    if (rest_.empty()) return false;
    if (rest_.back().kind == Kind::kFree) {
      done_.push_back(Piece(rest_.back(), dim));
      return Cut(dim);
    }
    const bool scalable = CanScale();
    done_.push_back(std::move(rest_.back()));
    rest_.pop_back();
    if (done_.back().sizes[port_] == dim) return true;
    const std::optional<Dim> factor = ExactDiv(dim, done_.back().sizes[port_]);
    if (!scalable || !factor || !Cut(*factor)) return false;
    ForEachScaling(done_.back(), [&](Dim& scaled) { scaled = scaled * *factor; });
    return true;
  }

  Axes rest_;  // Reversed.
  Axes done_;
  Axis unit_;
  int port_;
  bool fill_ones_;
  bool scale_absent_;
};

}  // namespace

Shape SizesOn(const Axes& axes, int port) {
  Shape sizes;
  sizes.reserve(axes.size());
  for (const Axis& axis : axes) sizes.push_back(axis.sizes[port]);
  return sizes;
}

Axes Normalize(const Axes& axes) {
  Axes normal;
  normal.reserve(axes.size());
  for (const Axis& axis : axes) {
    AppendMerging(normal, axis);
    if (axis.kind == Kind::kScalable) AppendMerging(normal, ScaleAxis(axis, Reduce(normal.back())));
  }
  return normal;
}

std::vector<Variant> Reorder(const Axes& axes, int port, const Layout& layout) {
  if (layout.is_identity()) return {};
  const std::optional<std::vector<CommonFactor>> factors = Refine(SizesOn(axes, port), layout.sizes());
  if (!factors) return {};

  Axes pieces;
  std::vector<Ints> pieces_of(layout.rank());  // For each factor of the layout.
  auto factor = factors->begin();
  for (int index = 0; index < std::ssize(axes); ++index) {
    const Axis& axis = axes[index];
    if (axis.sizes[port] == 1) pieces.push_back(axis);
    for (; factor != factors->end() && factor->left == index; ++factor) {
      if (axis.kind != Kind::kFree && factor->size != axis.sizes[port]) return {};
      pieces_of[factor->right].push_back(std::ssize(pieces));
      pieces.push_back(axis.kind == Kind::kFree ? Piece(axis, factor->size) : axis);
    }
  }
  Ints present;
  for (const int64_t from : layout.perm())
    present.insert(present.end(), pieces_of[from].begin(), pieces_of[from].end());

  std::vector<Variant> variants;
  for (const Ints& order : PlaceAbsent(present, std::ssize(pieces))) {
    Variant& variant = variants.emplace_back(Variant{Normalize(Permute(pieces, order)), {}});
    for (int other = 0; other < std::ssize(axes[0].sizes); ++other) {
      variant.layouts.push_back(Layout::Transposing(SizesOn(pieces, other), order));
    }
  }
  return variants;
}

std::vector<Axes> Regroup(const Axes& axes, int port, const Shape& shape) {
  std::vector<Axes> groupings;
  if (axes.empty()) return groupings;
  for (const bool scale_absent : {true, false}) {
    for (const bool fill_ones : {true, false}) {
      std::optional<Axes> fitted = Regrouper(axes, port, fill_ones, scale_absent).Fit(shape, axes[0].sizes.size());
      if (fitted && std::find(groupings.begin(), groupings.end(), *fitted) == groupings.end()) {
        groupings.push_back(*std::move(fitted));
      }
    }
  }
  return groupings;
}

}  // namespace untwist::internal
