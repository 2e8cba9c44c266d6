#include "bench/passes/greedy/axes.h"

#include <algorithm>
#include <utility>

#include "bench/passes/greedy/edits.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

bool IsReduction(const Node& node) { return node.op.starts_with("Reduce"); }
bool HasInput(const Node& node, size_t input) { return input < node.inputs.size() && !node.inputs[input].empty(); }

// The position of `axes` where it is an input.
size_t AxesInput(const Node& node) { return node.op == "Slice" || node.op == "Pad" ? 3 : 1; }

bool ListsAxes(const Node& node) {
  return node.Find("axes") != nullptr || (node.op != "Resize" && node.op != "Tile" && HasInput(node, AxesInput(node)));
}

// The axes that the node lists, if they are constant and there are any.
std::optional<Ints> ListedAxes(const Draft& draft, const Node& node, size_t rank) {
  if (!ListsAxes(node)) return std::nullopt;
  Ints axes = node.GetOr<Ints>("axes", {});
  if (node.Find("axes") == nullptr) {
    if (const std::optional<Tensor> list = draft.value(node.inputs[AxesInput(node)]).tensor) axes = list->To<int64_t>();
  }
  const absl::StatusOr<Ints> normal = NormalizeAxes(axes, rank);
  return normal.ok() && !normal->empty() ? std::optional(*normal) : std::nullopt;
}

int64_t AxisOf(const Node& node, size_t rank) {
  return *NormalizeAxis(node.GetOr<int64_t>("axis", IsQuantization(node) ? 1 : 0), rank);
}

std::optional<Ints> SourcesOf(const Draft& draft, const Node& node, int64_t rank, int64_t result_rank) {
  Ints sources = Iota(rank);
  if (node.op == "Gather") {
    const int64_t axis = AxisOf(node, rank);
    sources.insert(sources.erase(sources.begin() + axis), result_rank - rank + 1, axis);
  } else if (result_rank == 0) {
    sources.clear();
  } else if (result_rank != rank) {
    std::optional<Ints> axes = ListedAxes(draft, node, std::max(rank, result_rank));
    if (!axes) return std::nullopt;
    std::ranges::sort(*axes);
    for (const int64_t axis : *axes) {
      if (node.op == "Unsqueeze") {
        sources.insert(sources.begin() + axis, -1);
      } else {
        std::erase(sources, axis);
      }
    }
  }
  return sources;
}

// Permutes an input that has one value for each axis, or two such lists in a row.
bool PermuteInput(Draft& draft, Node& node, size_t input, const Ints& order) {
  if (!HasInput(node, input)) return true;
  const std::optional<Tensor> tensor = draft.value(node.inputs[input]).tensor;
  const int64_t rank = std::ssize(order);
  if (!tensor || tensor->size() % rank != 0) return false;
  Ints indices = Iota(tensor->size());
  for (int64_t& index : indices) index += order[index % rank] - index % rank;
  node.inputs[input] = draft.Store(tensor->Take(tensor->dims(), indices));
  return true;
}

bool RestateList(Draft& draft, Node& node, const Ints& order) {
  std::optional<Ints> axes = ListedAxes(draft, node, order.size());
  if (!axes) return false;
  const Ints moved = Permute(InversePerm(order), *axes);
  if (node.Find("axes") != nullptr) {
    node.Set("axes", moved);
  } else {
    std::string& input = node.inputs[AxesInput(node)];
    input = draft.Store(Tensor::From(draft.value(input).type, *ToInts(draft.shape(input)), moved));
  }
  return true;
}

// A Slice that lists no axes works on the first ones.
bool ListSliceAxes(Draft& draft, Node& node) {
  if (const Ints* starts = node.Get<Ints>("starts")) {
    node.Set("axes", Iota(std::ssize(*starts)));
    return true;
  }
  const std::optional<Ints> dims = ToInts(draft.shape(node.inputs[1]));
  if (!dims) return false;
  node.inputs.resize(std::max<size_t>(node.inputs.size(), 4));
  node.inputs[3] = draft.Store(Tensor::From(draft.value(node.inputs[1]).type, *dims, Iota(*CountElements(*dims))));
  return true;
}

bool Restate(Draft& draft, Node& node, const AxisOrder& order) {
  if (IsElementwise(draft, node)) return true;
  if (node.op == "Concat" || node.op == "Split" || node.op == "Gather" || IsQuantization(node)) {
    node.Set("axis", InversePerm(order.data)[AxisOf(node, order.data.size())]);
    return true;
  }
  if (node.op == "Slice" && !ListsAxes(node) && !ListSliceAxes(draft, node)) return false;
  if (ListsAxes(node)) return RestateList(draft, node, node.op == "Unsqueeze" ? order.results : order.data);
  if (IsReduction(node) || node.op == "Squeeze") return true;
  if (const Ints* pads = node.Get<Ints>("pads")) {
    Ints both = order.data;
    for (const int64_t axis : order.data) both.push_back(axis + std::ssize(order.data));
    node.Set("pads", Permute(*pads, both));
    return true;
  }
  return PermuteInput(draft, node, 1, order.data) &&
         (node.op != "Resize" ||
          (PermuteInput(draft, node, 2, order.data) && PermuteInput(draft, node, 3, order.data)));
}

}  // namespace

std::optional<AxisMap> AxisMapOf(const Draft& draft, const Node& node) {
  constexpr absl::string_view kOthers[] = {"Concat", "Split", "Pad",    "Squeeze", "Unsqueeze",
                                           "Resize", "Slice", "Gather", "CumSum",  "Tile"};
  const bool is_elementwise = IsElementwise(draft, node);
  const bool is_per_axis = IsQuantization(node) && node.GetOr<int64_t>("block_size", 0) == 0;
  if (!is_elementwise && !is_per_axis && !IsReduction(node) && std::ranges::count(kOthers, node.op) == 0) {
    return std::nullopt;
  }
  if (std::ranges::any_of(node.outputs, &std::string::empty)) return std::nullopt;
  const int64_t result_rank = std::ssize(draft.shape(node.outputs[0]));
  AxisMap map = {{0}, is_elementwise ? result_rank : std::ssize(draft.shape(node.inputs[0]))};
  const bool has_more = node.op == "Concat" || (is_elementwise && !IsQuantization(node) && node.op != "Clip");
  for (int input = 1; has_more && input < std::ssize(node.inputs); ++input) map.operands.push_back(input);
  std::optional<Ints> sources = map.rank > 0 ? SourcesOf(draft, node, map.rank, result_rank) : std::nullopt;
  if (!sources) return std::nullopt;
  map.sources = *std::move(sources);
  return map;
}

AxisOrder OrderFromData(const AxisMap& map, const Ints& data) {
  AxisOrder order = {data};
  const auto take = [&](int64_t source, auto place) {
    for (int64_t axis = 0; axis < std::ssize(map.sources); ++axis) {
      if (map.sources[axis] == source) order.results.insert(place(axis), axis);
    }
  };
  for (const int64_t source : data) take(source, [&](int64_t /*axis*/) { return order.results.end(); });
  take(-1, [&](int64_t axis) { return order.results.begin() + axis; });
  return order;
}

std::optional<AxisOrder> OrderFromResults(const AxisMap& map, const Ints& results) {
  const auto old_axes = [&](Ints axes) {
    std::erase_if(axes, [&](int64_t axis) { return map.sources[axis] < 0; });
    return axes;
  };
  Ints data;
  for (const int64_t axis : old_axes(results)) {
    if (std::ranges::count(data, map.sources[axis]) == 0) data.push_back(map.sources[axis]);
  }
  for (int64_t axis = 0; axis < map.rank; ++axis) {
    if (std::ranges::count(map.sources, axis) == 0) data.insert(data.begin() + axis, axis);
  }
  // The axes that a Gather takes from its indices must stay together.
  if (old_axes(OrderFromData(map, data).results) != old_axes(results)) return std::nullopt;
  return AxisOrder{data, results};
}

std::optional<Node> Restated(Draft& draft, Node node, const AxisOrder& order) {
  return Restate(draft, node, order) ? std::optional(std::move(node)) : std::nullopt;
}

}  // namespace untwist::internal
