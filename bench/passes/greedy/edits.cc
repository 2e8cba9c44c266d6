#include "bench/passes/greedy/edits.h"

#include <algorithm>
#include <utility>

#include "ir/ops/pointwise.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

bool HasOneScale(const Draft& draft, const Node& quantization) {
  return Product(draft.shape(quantization.inputs[1])) == 1;
}

// `tensor` in the place of the data of a DequantizeLinear.
std::string Dequantized(Draft& draft, Node node, const Tensor& tensor) {
  const DataType type = draft.value(node.outputs[0]).type;
  node.inputs[0] = draft.Store(tensor);
  return draft.Add(std::move(node), type, ToShape(tensor.dims()));
}

Tensor Permuted(const Tensor& tensor, const Ints& perm) {
  return tensor.Strided(Permute(tensor.dims(), perm), Permute(StridesOf(tensor.dims()), perm));
}

std::string TransposedWeight(Draft& draft, const std::string& name, const Ints& perm) {
  if (const std::optional<Tensor> tensor = draft.Stored(name)) return draft.Store(Permuted(*tensor, perm));
  Node node = *draft.Producer(name);
  if (!HasOneScale(draft, node)) {
    node.Set("axis", InversePerm(perm)[*NormalizeAxis(node.GetOr<int64_t>("axis", 1), perm.size())]);
  }
  return Dequantized(draft, node, Permuted(*draft.Stored(node.inputs[0]), perm));
}

// A constant target for a Reshape from one shape to the other, if there is one that holds at every size.
std::optional<Ints> ConstantTarget(const Draft& draft, const Shape& from, const Shape& to) {
  Ints target;
  bool copies_zero = false;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 0) return std::nullopt;
    if (to[axis].is_constant()) {
      target.push_back(to[axis].constant());
    } else if (axis < from.size() && Same(from[axis], to[axis])) {
      target.push_back(0);
      copies_zero |= !draft.inference().facts.IsPositive(to[axis]);
    } else {
      target.push_back(-1);
    }
  }
  return std::ranges::count(target, -1) <= (copies_zero ? 0 : 1) ? std::optional(target) : std::nullopt;
}

// Whether the target of a Reshape means the same whatever the shape of its operand.
bool HasAbsoluteTarget(const Draft& draft, const Node& reshape) {
  if (reshape.GetOr<int64_t>("allowzero", 0) != 0) return true;
  const std::optional<std::vector<Dim>> target = ContentsOf(draft.value(reshape.inputs[1]));
  return target && std::ranges::all_of(*target, [&](const Dim& size) {
           return size == -1 || (!size.is_unknown() && draft.inference().facts.IsPositive(size));
         });
}

}  // namespace

const Node* SoleProducer(const Draft& draft, const std::string& name, absl::string_view op) {
  const Node* node = draft.Producer(name);
  return node != nullptr && node->op == op && draft.UseCount(name) == 1 ? node : nullptr;
}

std::optional<Ints> PermOf(const Draft& draft, const Node* node) {
  if (node == nullptr || node->op != "Transpose") return std::nullopt;
  Ints reversal = Iota(std::ssize(draft.shape(node->inputs[0])));
  std::ranges::reverse(reversal);
  return *NormalizeAxes(node->GetOr("perm", reversal), reversal.size());
}

bool IsReshape(const Node* node) {
  return node != nullptr &&
         (node->op == "Reshape" || node->op == "Flatten" || node->op == "Squeeze" || node->op == "Unsqueeze");
}

bool IsQuantization(const Node& node) { return node.op == "QuantizeLinear" || node.op == "DequantizeLinear"; }

bool IsElementwise(const Draft& draft, const Node& node) {
  if (IsQuantization(node)) return HasOneScale(draft, node);
  return node.op == "Clip" || node.op == "PRelu" || node.op == "Cast" ||
         FindOp(node, draft.opset())->describe == DescribePointwise;
}

bool IsWeight(const Draft& draft, const std::string& name) {
  const Node* node = draft.Producer(name);
  const bool dequantizes =
      node != nullptr && node->op == "DequantizeLinear" && node->GetOr<int64_t>("block_size", 0) == 0;
  const std::optional<Tensor> tensor = draft.Stored(dequantizes ? node->inputs[0] : name);
  return tensor && CategoryOf(tensor->type()) != Category::kOpaque;
}

bool IsLoneDraw(const Draft& draft, const std::string& name) {
  const Node* node = SoleProducer(draft, name, "RandomUniform");
  if (node == nullptr) node = SoleProducer(draft, name, "RandomNormal");
  return node != nullptr && node->Find("seed") == nullptr;
}

std::string Redrawn(Draft& draft, const std::string& name, const Shape& shape) {
  Node node = *draft.Producer(name);
  node.Set("shape", *ToInts(shape));
  return draft.Add(std::move(node), draft.value(name).type, shape);
}

std::string Transposed(Draft& draft, std::string name, Ints perm) {
  while (const std::optional<Ints> inner = PermOf(draft, draft.Producer(name))) {
    perm = Permute(*inner, perm);
    name = draft.Producer(name)->inputs[0];
  }
  if (std::ranges::is_sorted(perm)) return name;
  if (IsWeight(draft, name)) return TransposedWeight(draft, name, perm);
  for (const Node* user : draft.Users(name)) {
    if (PermOf(draft, user) == perm) return user->outputs[0];
  }
  return draft.Add({"Transpose", {name}, {}, {{"perm", perm}}}, draft.value(name).type,
                   Permute(draft.shape(name), perm));
}

void MergeTranspose(Draft& draft, const Node& node) {
  const std::optional<Ints> perm = PermOf(draft, &node);
  if (perm && PermOf(draft, draft.Producer(node.inputs[0]))) {
    draft.Replace(node.outputs[0], Transposed(draft, node.inputs[0], *perm));
  }
}

std::optional<std::string> Reshaped(Draft& draft, const std::string& name, const Shape& shape, const Node* like) {
  if (std::ranges::equal(draft.shape(name), shape, Same)) return name;
  if (const std::optional<Ints> dims = ToInts(shape); dims && IsWeight(draft, name)) {
    if (const std::optional<Tensor> tensor = draft.Stored(name)) return draft.Store(tensor->Reshaped(*dims));
    const Node& node = *draft.Producer(name);
    if (HasOneScale(draft, node)) return Dequantized(draft, node, draft.Stored(node.inputs[0])->Reshaped(*dims));
  }
  Node reshape = {"Reshape", {name}};
  if (const std::optional<Ints> target = ConstantTarget(draft, draft.shape(name), shape)) {
    reshape.inputs.push_back(draft.Store(Tensor::FromInts(*target)));
  } else if (like != nullptr && like->op == "Reshape" && HasAbsoluteTarget(draft, *like)) {
    reshape.inputs.push_back(like->inputs[1]);
    reshape.attributes = like->attributes;
  } else {
    return std::nullopt;
  }
  return draft.Add(std::move(reshape), draft.value(name).type, shape);
}

void ReplaceByNode(Draft& draft, const std::string& name, Node node) {
  draft.Replace(name, draft.Add(std::move(node), draft.value(name).type, draft.shape(name)));
}

Shape Widened(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), Dim(1));
  return shape;
}

}  // namespace untwist::internal
