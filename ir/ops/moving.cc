#include "ir/ops/moving.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace untwist::internal {

void MoveContents(const Call& call, decltype(Op::evaluate) evaluate, size_t data_inputs, Values& outputs) {
  data_inputs = std::min(data_inputs, call.inputs.size());
  const auto is_constant = [](const Value* input) { return input == nullptr || input->tensor; };
  const auto rest = call.inputs.begin() + data_inputs;
  if (std::all_of(call.inputs.begin(), rest, is_constant) || !std::all_of(rest, call.inputs.end(), is_constant)) return;
  for (const Value& output : outputs) {
    const std::optional<std::vector<Dim>> contents = ContentsOf(output);
    if (!contents || contents->empty()) return;
  }
  std::vector<Dim> pool;
  Values positions(data_inputs);
  std::vector<const Value*> inputs(call.inputs.begin(), call.inputs.end());
  for (size_t i = 0; i < data_inputs; ++i) {
    const std::optional<std::vector<Dim>> contents = ContentsOf(*inputs[i]);
    if (!contents) return;
    Ints indices(contents->size());
    std::iota(indices.begin(), indices.end(), std::ssize(pool));
    pool.insert(pool.end(), contents->begin(), contents->end());
    positions[i] = Value::Of(Tensor::From(DataType::kInt64, StaticDims(*inputs[i]), indices));
    inputs[i] = &positions[i];
  }
  const absl::StatusOr<Tensors> moved = evaluate({call.node, call.opset, inputs}, outputs);
  for (size_t i = 0; moved.ok() && i < outputs.size(); ++i) {
    SetContents(outputs[i], Permute(pool, (*moved)[i].To<int64_t>()));
  }
}

Values Moved(const Call& call, std::optional<Shape> shape) { return {Value{call.inputs[0]->type, std::move(shape)}}; }

bool IsPositive(const Call& call, const Dim& dim) {
  if (dim.is_unknown()) return false;
  return call.facts != nullptr ? call.facts->IsPositive(dim) : dim.Lowest() > 0;
}

bool AnyUnknown(absl::Span<const Dim> dims) { return std::ranges::any_of(dims, &Dim::is_unknown); }

std::optional<int64_t> ScalarOf(const Value& value) {
  if (!value.tensor || !IsInteger(value.type) || value.tensor->size() != 1) return std::nullopt;
  return value.tensor->To<int64_t>()[0];
}

absl::StatusOr<Ints> ReadIndices(const Tensor& indices, int64_t size) {
  if (CategoryOf(indices.type()) != Category::kSigned) return Invalid("indices are of ", NameOf(indices.type()));
  Ints values = indices.To<int64_t>();
  for (int64_t& index : values) {
    if (index < -size || index >= size) return Invalid("index ", index, " is out of range for size ", size);
    if (index < 0) index += size;
  }
  return values;
}

int64_t CountBetween(const Ints& dims, size_t first, size_t last) {
  return *CountElements(absl::MakeConstSpan(dims).subspan(first, last - first));
}

Tensor TakeAlongAxes(const Tensor& tensor, const std::vector<Ints>& maps, const Tensor* fill) {
  Ints dims;
  Ints sources = {0};
  for (size_t axis = 0; axis < maps.size(); ++axis) {
    dims.push_back(std::ssize(maps[axis]));
    Ints finer;
    finer.reserve(sources.size() * maps[axis].size());
    for (const int64_t outer : sources) {
      for (const int64_t index : maps[axis]) {
        finer.push_back(outer < 0 || index < 0 ? -1 : outer * tensor.dims()[axis] + index);
      }
    }
    sources = std::move(finer);
  }
  if (fill == nullptr) return tensor.Take(std::move(dims), sources);
  std::replace(sources.begin(), sources.end(), int64_t{-1}, tensor.size());
  return Tensor::Join({tensor, *fill}).Take(std::move(dims), sources);
}

std::vector<Ints> IdentityMaps(const Ints& dims) {
  std::vector<Ints> maps;
  maps.reserve(dims.size());
  for (const int64_t size : dims) maps.push_back(Iota(size));
  return maps;
}

Tensor ZeroOf(DataType type) {
  if (type == DataType::kString) return Tensor::FromStrings({}, {""});
  return Tensor::FromBytes(type, {}, std::string(BytesOf(type, 1), '\0'));
}

Axis FreeAxis(const Dim& size, size_t ports) {
  Axis axis;
  axis.sizes.assign(ports, size);
  return axis;
}

Ints BoundAxes(const Axes& axes) {
  Ints bound = Iota(std::ssize(axes));
  std::erase_if(bound, [&](int64_t axis) { return axes[axis].kind == Axis::Kind::kFree; });
  return bound;
}

Spelling SpellIdentity(const Signature& signature) {
  Spelling spelling = SpellPorts(signature);
  spelling.node = {.op = "Identity"};
  return spelling;
}

}  // namespace untwist::internal
