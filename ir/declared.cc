#include "ir/declared.h"

#include <algorithm>

namespace untwist::internal {

const std::string* NameOfSize(const DeclaredDim& dim) {
  constexpr absl::string_view kPlaceholders[] = {"", "?", "*", "-1", "None"};
  const auto* name = std::get_if<std::string>(&dim.size);
  return name != nullptr && std::ranges::count(kPlaceholders, absl::string_view(*name)) == 0 ? name : nullptr;
}

Value Declared(const Declaration& declaration) {
  Value value{declaration.type};
  if (declaration.type == DataType::kUndefined || !declaration.shape) return value;
  value.shape.emplace();
  for (const DeclaredDim& dim : *declaration.shape) {
    const std::optional<int64_t> size = FixedSizeOf(dim);
    value.shape->push_back(size ? Dim(*size) : Dim::Unknown());
  }
  return value;
}

bool Contradicts(const Declaration& declaration, const Value& value) {
  if (declaration.type == DataType::kUndefined || value.type == DataType::kUndefined) return false;
  const auto may_equal = [](const DeclaredDim& claim, const Dim& dim) {
    return !dim.is_constant() || FixedSizeOf(claim).value_or(dim.constant()) == dim.constant();
  };
  return declaration.type != value.type ||
         (declaration.shape && value.shape && !std::ranges::equal(*declaration.shape, *value.shape, may_equal));
}

bool OpenUnprovedSizes(Declaration& declaration, const Value& value) {
  if (!declaration.shape) return false;
  const bool has_rank = value.shape && value.shape->size() == declaration.shape->size();
  bool opened = false;
  for (size_t axis = 0; axis < declaration.shape->size(); ++axis) {
    DeclaredDim& dim = (*declaration.shape)[axis];
    const std::optional<int64_t> size = FixedSizeOf(dim);
    if (!size || (has_rank && (*value.shape)[axis] == *size)) continue;
    dim.size = std::monostate();
    opened = true;
  }
  return opened;
}

}  // namespace untwist::internal
