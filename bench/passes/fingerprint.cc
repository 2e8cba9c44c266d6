#include "bench/passes/fingerprint.h"

#include <type_traits>

#include "absl/hash/hash.h"

namespace untwist::internal {
namespace {

size_t HashOfTensor(const Tensor& tensor, Reading reading) {
  return absl::HashOf(tensor, reading == Reading::kWhole ? tensor.bytes() : "");
}

size_t HashOfAttribute(const Attribute& attribute, Reading reading) {
  const auto hash = [&]<typename T>(const T& value) -> size_t {
    if constexpr (std::is_same_v<T, Constant>) {
      return HashOfTensor(value.tensor, reading);
    } else if constexpr (std::is_same_v<T, std::monostate>) {
      return 0;
    } else {
      return absl::HashOf(value);
    }
  };
  return absl::HashOf(attribute.name, std::visit(hash, attribute.value));
}

}  // namespace

size_t Fingerprint(const Draft& draft, Reading reading) {
  absl::flat_hash_map<absl::string_view, size_t> values;
  size_t sum = 0;
  for (const Node* node : draft.Nodes()) {
    size_t hash = absl::HashOf(node->op, node->domain, node->overload);
    for (const Attribute& attribute : node->attributes) hash += HashOfAttribute(attribute, reading);
    for (const std::string& name : node->inputs) {
      hash = absl::HashOf(hash, values.try_emplace(name, absl::HashOf(name)).first->second);
    }
    for (const std::string& name : node->outputs) {
      const std::optional<Tensor> tensor = draft.Stored(name);
      // An operator of another domain is never rewritten, and one of them gives an output its name.
      hash = absl::HashOf(hash, tensor ? HashOfTensor(*tensor, reading) : 0, node->IsStandard() ? "" : name);
      if (!name.empty()) values[name] = hash;
    }
    sum += hash;
  }
  return sum;
}

}  // namespace untwist::internal
