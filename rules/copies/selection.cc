#include "rules/copies/selection.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "rules/language/build.h"

namespace untwist::internal {
namespace {

bool IsModest(const Dim& size) { return size.is_constant() && size.constant() > 0 && size.constant() <= kMostIndices; }

Tensor Positions(int64_t count) { return Tensor::FromInts(Iota(count)); }

// The axes from the first up to the last along which the operator does something.
std::pair<int64_t, int64_t> ActiveRange(const Axes& axes) {
  const auto acts = [](const Axis& axis) { return axis.role != 0 || axis.kind != Axis::Kind::kFree; };
  return {std::find_if(axes.begin(), axes.end(), acts) - axes.begin(),
          axes.rend() - std::find_if(axes.rbegin(), axes.rend(), acts)};
}

// A divisor of both, as great as can be told.
Dim CommonDivisor(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::gcd(a.constant(), b.constant());
  return ExactDiv(a, b) ? b : ExactDiv(b, a) ? a : Dim(1);
}

std::optional<int64_t> ModestQuotient(const Dim& a, const Dim& b) {
  const std::optional<Dim> quotient = ExactDiv(a, b);
  return quotient && IsModest(*quotient) ? std::optional(quotient->constant()) : std::nullopt;
}

// The same selection along a longer axis, which leaves only `outer` and `inner` around it.
std::optional<Selection> Widened(const Selection& selection, const Dim& outer, const Dim& inner) {
  const std::optional<int64_t> blocks = ModestQuotient(selection.outer, outer);
  const std::optional<int64_t> run = ModestQuotient(selection.inner, inner);
  if (!blocks || !run || *blocks * *run * std::max(selection.size, std::ssize(selection.indices)) > kMostIndices) {
    return std::nullopt;
  }
  Selection wide{selection.x, outer, *blocks * selection.size * *run, inner};
  for (int64_t block = 0; block < *blocks; ++block) {
    for (const int64_t index : selection.indices) {
      for (int64_t i = 0; i < *run; ++i) wide.indices.push_back((block * selection.size + index) * *run + i);
    }
  }
  return wide;
}

// Indices as nested loops, outermost first, that start at the first index.
struct Loops {
  Ints counts;
  Ints strides;
};

std::optional<Loops> LoopsOf(const Ints& indices) {
  Loops loops;
  for (int64_t done = 1; done < std::ssize(indices); done *= loops.counts.front()) {
    const int64_t stride = indices[done] - indices[0];
    int64_t count = 2;
    while (count * done < std::ssize(indices) && indices[count * done] == indices[0] + count * stride) ++count;
    if (stride <= 0 || count * done > std::ssize(indices)) return std::nullopt;
    for (int64_t i = done; i < count * done; ++i) {
      if (indices[i] != indices[i - done] + stride) return std::nullopt;
    }
    loops.counts.insert(loops.counts.begin(), count);
    loops.strides.insert(loops.strides.begin(), stride);
  }
  return loops;
}

// The layout, if the loops read each element once.
std::optional<Layout> AsLayout(const Selection& selection, const Loops& loops) {
  Ints order = Iota(std::ssize(loops.counts));
  std::ranges::sort(order, [&](int64_t a, int64_t b) { return loops.strides[a] > loops.strides[b]; });
  const Ints dims = Permute(loops.counts, order);
  if (std::ssize(selection.indices) != selection.size || StridesOf(dims) != Permute(loops.strides, order)) {
    return std::nullopt;
  }
  Shape shape = ToShape(dims);
  shape.insert(shape.begin(), selection.outer);
  shape.push_back(selection.inner);
  Ints perm = {0};
  for (const int64_t place : InversePerm(order)) perm.push_back(place + 1);
  perm.push_back(std::ssize(perm));
  return Layout::Transposing(shape, perm);
}

std::optional<Box> AsBox(const Selection& selection, Loops loops) {
  loops.counts.push_back(1);
  loops.strides.push_back(1);
  Box box;
  int64_t span = selection.size;
  for (size_t i = 0; i < loops.counts.size(); ++i) {
    const int64_t stride = loops.strides[i];
    const int64_t start = selection.indices[0] % span / stride;
    if (span % stride != 0 || start + loops.counts[i] > span / stride) return std::nullopt;
    box.dims.push_back(span / stride);
    box.starts.push_back(start);
    box.ends.push_back(start + loops.counts[i]);
    span = stride;
  }
  return box;
}

std::optional<Id> AddSlice(TensorEGraph& egraph, const Selection& selection, const Box& box) {
  Shape shape = ToShape(box.dims);
  shape.insert(shape.begin(), selection.outer);
  shape.push_back(selection.inner);
  Ints axes = Iota(std::ssize(box.dims) + 1);
  axes.erase(axes.begin());
  return AddNode(
      egraph,
      {{"Slice"}, {{selection.x, shape}, Shaped::OfInts(box.starts), Shaped::OfInts(box.ends), Shaped::OfInts(axes)}});
}

std::optional<Id> AddGather(TensorEGraph& egraph, const Selection& selection) {
  const Tensor indices = Tensor::From(DataType::kInt32, {std::ssize(selection.indices)}, selection.indices);
  const Shaped x = {selection.x, {selection.outer, selection.size, selection.inner}};
  return AddNode(egraph, {{.op = "Gather", .attributes = {{"axis", int64_t{1}}}}, {x, Shaped::Of(indices)}});
}

}  // namespace

bool Selects(const Operation* operation) {
  if (operation == nullptr || !operation->signature || operation->results() > kMostParts) return false;
  return IsAmong(operation->name(), "Slice|Split|Gather");
}

// Runs the operator on the positions themselves.
std::vector<Selection> SelectionsOf(const TensorEGraph& egraph, const Operation* operation,
                                    absl::Span<const Id> operands) {
  if (!Selects(operation) || egraph.data(operands[0]).is_weight) return {};
  const Axes& axes = operation->signature->axes;
  const auto [first, last] = ActiveRange(axes);
  if (first >= last) return {};
  const Axes active(axes.begin() + first, axes.begin() + last);
  for (int port = 0; port < operation->ports(); ++port) {
    if (!IsModest(Product(SizesOn(active, port)))) return {};
  }
  const int64_t size = Product(SizesOn(active, 0)).constant();
  Tensors values = {Positions(size)};
  if (operation->operands > 1) {
    const std::optional<Tensor> indices = egraph.ValueOf(operands[1]);
    if (!indices) return {};
    values.push_back(*indices);
  }
  const std::optional<Operation> core = operation->Over(active, egraph.opset());
  if (!core || !core->IsEvaluable()) return {};
  const absl::StatusOr<Tensors> results = core->Evaluate(values, egraph.opset());
  if (!results.ok()) return {};
  const Shape shape = SizesOn(axes, 0);
  std::vector<Selection> selections;
  for (const Tensor& result : *results) {
    selections.push_back({egraph.Find(operands[0]), Product(absl::MakeSpan(shape).first(first)), size,
                          Product(absl::MakeSpan(shape).subspan(last)), result.To<int64_t>()});
  }
  return selections;
}

std::optional<Selection> SelectionFromRoot(const TensorEGraph& egraph, Id id) {
  const Layout& layout = egraph.LayoutOf(id);
  if (layout.is_identity()) return std::nullopt;
  Shape sizes = layout.sizes();
  const Dim outer = layout.perm().front() == 0 ? std::exchange(sizes.front(), 1) : 1;
  const Dim inner = layout.perm().back() == layout.rank() - 1 ? std::exchange(sizes.back(), 1) : 1;
  if (!IsModest(Product(sizes))) return std::nullopt;
  const int64_t size = Product(sizes).constant();
  return Selection{egraph.Find(egraph.data(id).root), outer, size, inner,
                   Layout::Transposing(sizes, layout.perm()).Apply(Positions(size)).To<int64_t>()};
}

std::optional<Joint> JointOf(const Operation* operation) {
  if (operation == nullptr || !operation->signature || operation->name() != "Concat") return std::nullopt;
  const Axes& axes = operation->signature->axes;
  const auto [first, last] = ActiveRange(axes);
  if (first >= last || operation->operands > kMostParts) return std::nullopt;
  const Shape shape = SizesOn(axes, 0);
  return Joint{Product(absl::MakeSpan(shape).first(first)),
               Shape(axes[first].sizes.begin(), axes[first].sizes.end() - 1),
               Product(absl::MakeSpan(shape).subspan(last))};
}

std::optional<Selection> Compose(const Selection& first, const Selection& second) {
  const Dim outer = CommonDivisor(first.outer, second.outer);
  const Dim inner = CommonDivisor(first.inner, second.inner);
  std::optional<Selection> both = Widened(first, outer, inner);
  const std::optional<Selection> then = both ? Widened(second, outer, inner) : std::nullopt;
  if (!then || then->size != std::ssize(both->indices)) return std::nullopt;
  both->indices = Permute(both->indices, then->indices);
  return both;
}

std::optional<Selection> Join(const Joint& joint, std::vector<Selection> parts) {
  Selection joined{parts[0].x, joint.outer, 0, joint.inner};
  for (const Selection& part : parts) {
    joined.outer = CommonDivisor(joined.outer, part.outer);
    joined.inner = CommonDivisor(joined.inner, part.inner);
  }
  const std::optional<int64_t> blocks = ModestQuotient(joint.outer, joined.outer);
  for (Selection& part : parts) {
    std::optional<Selection> wide = Widened(part, joined.outer, joined.inner);
    if (!blocks || !wide || std::ssize(wide->indices) % *blocks != 0) return std::nullopt;
    part = *std::move(wide);
  }
  joined.size = parts[0].size;
  for (int64_t block = 0; block < *blocks; ++block) {
    for (const Selection& part : parts) {
      const int64_t length = std::ssize(part.indices) / *blocks;
      const auto begin = part.indices.begin() + block * length;
      joined.indices.insert(joined.indices.end(), begin, begin + length);
    }
  }
  return IsModest(std::ssize(joined.indices)) ? std::optional(std::move(joined)) : std::nullopt;
}

std::optional<Selection> WithinOnePart(const Joint& joint, absl::Span<const Id> operands, const Selection& selection) {
  const Dim inner = CommonDivisor(joint.inner, selection.inner);
  const std::optional<int64_t> run = ModestQuotient(joint.inner, inner);
  std::optional<Selection> wide = Widened(selection, joint.outer, inner);
  if (!run || !wide || !std::ranges::all_of(joint.sizes, IsModest)) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(wide->indices);
  int64_t first = 0;
  for (size_t part = 0; part < joint.sizes.size(); ++part) {
    wide->size = joint.sizes[part].constant() * *run;
    if (lowest >= first && highest < first + wide->size) {
      wide->x = operands[part];
      for (int64_t& index : wide->indices) index -= first;
      return wide;
    }
    first += wide->size;
  }
  return std::nullopt;
}

std::optional<Box> BoxOf(const Selection& selection) {
  const std::optional<Loops> loops = LoopsOf(selection.indices);
  return loops ? AsBox(selection, *loops) : std::nullopt;
}

std::optional<Id> AddSelection(TensorEGraph& egraph, const Selection& selection) {
  const std::optional<Loops> loops = LoopsOf(selection.indices);
  if (const std::optional<Layout> layout = loops ? AsLayout(selection, *loops) : std::nullopt) {
    if (layout->rank() <= egraph.analysis().max_rank()) return egraph.AddView(selection.x, *layout);
  }
  const std::optional<Box> box = loops ? AsBox(selection, *loops) : std::nullopt;
  const bool fits = box && std::ssize(box->dims) < egraph.analysis().max_rank();
  return fits ? AddSlice(egraph, selection, *box) : AddGather(egraph, selection);
}

}  // namespace untwist::internal
