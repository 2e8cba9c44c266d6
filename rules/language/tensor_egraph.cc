#include "rules/language/tensor_egraph.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"

namespace untwist::internal {
namespace {

template <typename T>
void SortAndDeduplicate(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

Id TensorEGraph::AddInput(InputValue input) {
  std::vector<InputValue>& inputs = analysis().tables().inputs;
  inputs.push_back(std::move(input));
  return Add({Term::Kind::kInput, static_cast<uint32_t>(inputs.size() - 1)}, {});
}

Id TensorEGraph::AddConstant(const Tensor& tensor) {
  return AddConstantTerm(analysis().tables().constants.Store(tensor), tensor.type(), tensor.size());
}

Id TensorEGraph::AddConstantFrom(Id source, const Tensor& recipe, ConstantPool::Compute compute) {
  return AddConstantFrom({source}, data(source).size.constant(), recipe, std::move(compute));
}

Id TensorEGraph::AddConstantFrom(absl::Span<const Id> sources, int64_t size, const Tensor& recipe,
                                 ConstantPool::Compute compute) {
  std::vector<ConstantId> operands;
  for (const Id source : sources) operands.push_back(*data(source).constant);
  const auto [found, is_new] = recipes_.try_emplace({operands, recipe});
  if (is_new) found->second = *analysis().tables().constants.Defer(operands, 0, std::move(compute));
  return AddConstantTerm(found->second, data(sources[0]).type, size);
}

Id TensorEGraph::AddLazyConstant(Id id) {
  return AddConstantTerm(*data(id).constant, data(id).type, data(id).size.constant());
}

Id TensorEGraph::AddConstantTerm(ConstantId constant, DataType type, int64_t size) {
  analysis().DescribeConstant(constant, type, size);
  return Add({Term::Kind::kConstant, constant}, {});
}

Id TensorEGraph::AddSizes(std::vector<Dim> sizes, absl::Span<const Id> anchors) {
  return Add({Term::Kind::kSizes, tables().sizes.Intern(std::move(sizes))}, anchors);
}

Id TensorEGraph::AddView(Id source, LayoutId layout) {
  if (layout == kIdentity) return Find(source);
  const std::optional<LayoutId> composed = analysis().Compose(data(source).layout, layout);
  const Id base = Find(composed ? data(source).root : source);
  return composed == kIdentity ? base : Add({Term::Kind::kView, composed.value_or(layout)}, {base});
}

std::optional<Id> TensorEGraph::FindView(Id source, LayoutId layout) const {
  if (layout == kIdentity) return Find(source);
  const std::optional<LayoutId> composed = analysis().Compose(data(source).layout, layout);
  if (!composed) return std::nullopt;
  return composed == kIdentity ? Find(data(source).root) : Lookup({Term::Kind::kView, *composed}, {data(source).root});
}

TensorEGraph::Added TensorEGraph::AddOperation(Operation operation, absl::Span<const Id> operands) {
  const Interner<Operation>& operations = tables().operations;
  operators_.insert(operation.name());
  return AddOperation(
      operation.distinct ? operations.Append(std::move(operation)) : operations.Intern(std::move(operation)), operands);
}

TensorEGraph::Added TensorEGraph::AddOperation(uint32_t index, absl::Span<const Id> operands) {
  const int results = tables().operations[index].results();
  Added added{{Term::Kind::kOperation, index}};
  const Id id = Add(added.term, operands);
  for (uint32_t i = 0; i < results; ++i)
    added.results.push_back(results == 1 ? id : Add({Term::Kind::kResult, i}, {id}));
  return added;
}

TensorEGraph::Added TensorEGraph::AddSite(Operation operation, absl::Span<const Id> operands, int span) {
  const size_t ids = id_count();
  Added added = AddOperation(std::move(operation), operands);
  if (id_count() == ids) return added;
  Site site{&tables().operations[added.term.index], {operands.begin(), operands.end()}, span};
  site.ports.insert(site.ports.end(), added.results.begin(), added.results.end());
  for (const Id port : site.ports) {
    // No rule is set off by these, and a scalar may have thousands of users.
    if (!IsSmallConstant(port)) mutable_data(port).sites.push_back(static_cast<int>(sites_.size()));
  }
  for (const Id result : added.results) {
    if (!IsSmallConstant(result)) mutable_data(result).sites_into.push_back(static_cast<int>(sites_.size()));
  }
  sites_.push_back(std::move(site));
  return added;
}

Members TensorEGraph::Family(Id id) const {
  const Id root = data(id).root;
  Members members;
  for (const Id past : analysis().PastMembers(root)) {
    const Id member = Find(past);
    if (data(member).root == root && std::find(members.begin(), members.end(), member) == members.end()) {
      members.push_back(member);
    }
  }
  return members;
}

std::vector<int> TensorEGraph::SitesAt(absl::Span<const Id> classes) const {
  std::vector<int> sites;
  for (const Id id : classes) sites.insert(sites.end(), data(id).sites.begin(), data(id).sites.end());
  SortAndDeduplicate(sites);
  return sites;
}

std::vector<int> TensorEGraph::SitesInto(Id id) const {
  std::vector<int> sites = data(id).sites_into;
  SortAndDeduplicate(sites);
  return sites;
}

const Operation* TensorEGraph::OperationAmong(const ENode& node, absl::string_view names) const {
  const Operation* operation = OperationOf(node);
  return operation != nullptr && operation->op != nullptr && IsAmong(operation->name(), names) ? operation : nullptr;
}

bool TensorEGraph::HasAmong(Id id, absl::string_view names) const {
  const auto nodes = Nodes(id);
  return std::any_of(nodes.begin(), nodes.end(),
                     [&](const ENode& node) { return OperationAmong(node, names) != nullptr; });
}

bool TensorEGraph::Has(absl::string_view names) const {
  for (const absl::string_view name : absl::StrSplit(names, '|')) {
    if (operators_.contains(name)) return true;
  }
  return false;
}

std::optional<Tensor> TensorEGraph::ValueOf(Id id) const {
  if (!data(id).constant) return std::nullopt;
  const absl::StatusOr<Tensor> value = tables().constants.Read(*data(id).constant);
  return value.ok() ? std::optional(*value) : std::nullopt;
}

bool CanRearrange(DataType type, int64_t opset) {
  if (type == DataType::kBfloat16) return opset >= 13;
  return type >= DataType::kFloat32 && type <= DataType::kUint64;
}

}  // namespace untwist::internal
