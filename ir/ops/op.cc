#include "ir/ops/op.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/ops/families.h"
#include "ir/ops/support.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

using Table = absl::flat_hash_map<absl::string_view, const Op*>;

Table MakeTable() {
  Table table;
  for (const Op* op : AllOps()) UNTWIST_CHECK(table.emplace(op->name, op).second);
  return table;
}

bool IsUnread(const Attribute& attribute) {
  return std::holds_alternative<std::monostate>(attribute.value) || !attribute.extras.unknown.empty();
}

// Whether the row knows the attributes of `node` and the number of its inputs and outputs.
bool KnowsForm(const Op& op, const Node& node, int64_t opset) {
  const Value anything;
  std::vector<const Value*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? nullptr : &anything);
  return !absl::IsUnimplemented(op.infer({node, opset, inputs}).status());
}

// What every `evaluate` may assume of its outputs.
absl::Status CheckEvaluable(const Value& output) {
  constexpr int64_t kMostElements = int64_t{1} << 31;
  if (CategoryOf(output.type) == Category::kOpaque) return Unsupported("a result's type is ", NameOf(output.type));
  const std::optional<Ints> dims = output.shape ? ToInts(*output.shape) : std::nullopt;
  if (!dims) return Unsupported("a result's shape is not defined");
  const std::optional<int64_t> count = CountElements(*dims);
  if (!count || *count > kMostElements) return Unsupported("cannot hold a result of shape ", ToString(*output.shape));
  return absl::OkStatus();
}

Tensor EmptyTensor(const Value& value) {
  return value.type == DataType::kString ? Tensor::FromStrings(StaticDims(value), {})
                                         : Tensor::FromBytes(value.type, StaticDims(value), "");
}

}  // namespace

std::vector<const Op*> AllOps() {
  // clang-format off
  const std::vector<absl::Span<const Op>> families = {
      // Operators that compute.
      ConvOps(), PoolOps(), EinsumOps(), LayerOps(), RecurrentOps(), AttentionOps(), FourierOps(), UnaryOps(),
      BinaryOps(), MixedOps(), CastOps(), RandomOps(), QuantizeOps(), ReduceOps(), SoftmaxOps(), NormalizationOps(),
      MatMulOps(),

      // Operators that move data or describe it.
      ConcatOps(), GatherOps(), GenerateOps(), PadOps(), RepeatOps(), ReshapeOps(), ResizeOps(), ScatterOps(),
      SelectOps(), SliceOps(), TransposeOps(), TriangularOps(),
  };
  // clang-format on
  std::vector<const Op*> all;
  for (const absl::Span<const Op> family : families) {
    for (const Op& op : family) all.push_back(&op);
  }
  return all;
}

const Op* FindOp(const Node& node, int64_t opset) {
  static const Table& table = *new Table(MakeTable());
  if (opset < kOldestOpset || opset > kNewestOpset || !node.IsStandard()) return nullptr;
  if (!node.overload.empty() || !node.extras.unknown.empty()) return nullptr;
  if (std::any_of(node.attributes.begin(), node.attributes.end(), IsUnread)) return nullptr;
  const auto found = table.find(node.op);
  return found != table.end() && KnowsForm(*found->second, node, opset) ? found->second : nullptr;
}

absl::StatusOr<Tensors> Evaluate(const Node& node, int64_t opset, absl::Span<const Tensor* const> inputs) {
  const Op* op = FindOp(node, opset);
  if (op == nullptr || op->evaluate == nullptr) return Unsupported("cannot evaluate this use of ", Quoted(node.op));
  Values values(inputs.size());
  std::vector<const Value*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    if (CategoryOf(inputs[i]->type()) == Category::kOpaque) {
      return Unsupported("input ", i, " is of ", NameOf(inputs[i]->type()));
    }
    values[i] = Value::Of(*inputs[i]);
    pointers[i] = &values[i];
  }
  const Call call{node, opset, pointers};
  ASSIGN_OR_RETURN(const Values outputs, op->infer(call));
  Tensors empty;
  for (const Value& output : outputs) {
    RETURN_IF_ERROR(CheckEvaluable(output));
    if (Product(*output.shape) == 0) empty.push_back(EmptyTensor(output));
  }
  if (empty.size() == outputs.size()) return empty;
  return op->evaluate(call, outputs);
}

}  // namespace untwist::internal
