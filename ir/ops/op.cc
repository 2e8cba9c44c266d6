#include "ir/ops/op.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "ir/attributes.h"
#include "ir/names.h"
#include "ir/ops/rows.h"
#include "ir/ops/schema_rows.h"
#include "ir/ops/support.h"
#include "ir/ops/table.h"
#include "ir/ops/vendor/conduct.h"

namespace untwist::internal {
namespace {

// A row, whose `infer` first checks the call against the schema.
struct Entry {
  Op op;
  decltype(Op::infer) infer;  // The row's own.
  const Schema* schema;
};

using Table = absl::flat_hash_map<absl::string_view, Entry>;

absl::StatusOr<Values> CheckAndInfer(const Call& call);

const Table& Entries() {
  static const Table& table = *[] {
    // clang-format off
    const std::vector<absl::Span<const Op>> groups = {
        // Operators that compute.
        ConvOps(), PoolOps(), EinsumOps(), LayerOps(), ImageOps(), RecurrentOps(), AttentionOps(), FourierOps(),
        UnaryOps(), BinaryOps(), MixedOps(), CastOps(), RandomOps(), QuantizeOps(), ReduceOps(), SoftmaxOps(),
        NormalizationOps(), MatMulOps(),

        // Operators that move data or describe it.
        ConcatOps(), GatherOps(), GenerateOps(), PadOps(), RepeatOps(), ReshapeOps(), ResizeOps(), ScatterOps(),
        SelectOps(), SliceOps(), TransposeOps(), TriangularOps(), PackOps(), TextOps(),

        VendorAttentionOps(), VendorFusedOps(), VendorNormalizationOps(), VendorQuantizedOps(),
    };
    // clang-format on
    auto* entries = new Table;
    for (const absl::Span<const Op> group : groups) {
      for (const Op& op : group) {
        Entry entry{op, op.infer, SchemaOfRow(op.name)};
        entry.op.infer = CheckAndInfer;
        UNTWIST_CHECK(entry.schema != nullptr && entries->emplace(op.name, entry).second);
      }
    }
    return entries;
  }();
  return table;
}

// The entry of that name, if `opset` has the operator.
const Entry* EntryNamed(absl::string_view name, int64_t opset) {
  const auto found = Entries().find(name);
  return found != Entries().end() && found->second.schema->ArityIn(opset) != nullptr ? &found->second : nullptr;
}

const Entry* EntryOf(const Node& node, int64_t opset) {
  if (!node.IsStandard()) return node.domain == kMicrosoftDomain ? EntryNamed(OperatorOf(node), opset) : nullptr;
  const Entry* standard = EntryNamed(node.op, opset);
  if (standard == nullptr) return EntryNamed(absl::StrCat("onnxruntime.", node.op), opset);
  return IsVendors(standard->op) ? nullptr : standard;
}

// Invalid if an input is missing. Unimplemented if the call has anything that the schema lacks.
absl::Status CheckForm(const Call& call, const Schema& schema) {
  for (const Attribute& attribute : call.node.attributes) {
    const AttributeSchema* known = schema.FindAttribute(attribute.name, call.opset);
    if (known == nullptr || known->kind != KindOf(attribute.value) || call.node.Find(attribute.name) != &attribute) {
      return Unsupported("attribute ", Quoted(attribute.name), " is unknown, repeated or of another type");
    }
  }
  const Arity& arity = *schema.ArityIn(call.opset);
  const auto fits = [](size_t count, absl::string_view pattern) {
    return count <= pattern.size() || absl::EndsWith(pattern, "*");
  };
  if (!fits(call.inputs.size(), arity.inputs)) return Unsupported("more than ", arity.inputs.size(), " inputs");
  if (!fits(call.node.outputs.size(), arity.outputs))
    return Unsupported("more than ", arity.outputs.size(), " outputs");
  const absl::string_view newest = schema.arities.back().inputs;
  for (size_t i = 0; i < std::max(arity.inputs.size(), call.inputs.size()); ++i) {
    const char mark = arity.inputs[std::min(i, arity.inputs.size() - 1)];
    if (call.input(i) != nullptr || mark == '?' || (mark == '*' && i >= call.inputs.size())) continue;
    // Runtimes may let it be left out early, as with the bias of a Gemm.
    if (i < newest.size() && newest[i] == '?') return Unsupported("input ", i, " is left out in opset ", call.opset);
    return Invalid("input ", i, " is missing");
  }
  return absl::OkStatus();
}

absl::StatusOr<Values> CheckAndInfer(const Call& call) {
  const Entry* entry = EntryOf(call.node, call.opset);
  if (entry == nullptr) return Unsupported("the operator is not in opset ", call.opset);
  const absl::Status form = CheckForm(call, *entry->schema);
  absl::StatusOr<Values> outputs = form.ok() ? entry->infer(call) : form;
  // A vendor's operator takes more from one release to the next, so nothing proves that it cannot run.
  if (!outputs.ok() && IsVendors(entry->op)) return Unsupported(outputs.status().message());
  return outputs;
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
  std::vector<const Op*> all;
  all.reserve(Entries().size());
  for (const auto& [name, entry] : Entries()) all.push_back(&entry.op);
  std::ranges::sort(all, {}, [](const Op* op) { return absl::string_view(op->name); });
  return all;
}

bool IsElementwise(const Op& op) {
  return std::ranges::any_of(
      std::array{UnaryOps(), BinaryOps(), MixedOps(), CastOps()}, [&](absl::Span<const Op> group) {
        return std::ranges::any_of(group, [&](const Op& row) { return absl::string_view(row.name) == op.name; });
      });
}

const Op* FindOp(const Node& node, int64_t opset) {
  if (opset < kOldestOpset || opset > kNewestOpset || node.is_redefined || node.meaning != nullptr) return nullptr;
  if (!IsFullyRead(node)) return nullptr;
  if (node.conduct != nullptr) return &ConductOp();
  const Entry* entry = EntryOf(node, opset);
  return entry != nullptr && KnowsForm(entry->op, node, opset) ? &entry->op : nullptr;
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
