// JSON as text and as a tree. The tree keeps what nlohmann's would lose: the order of keys, and duplicates.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace untwist::internal {

// Leaves room for subgraphs that are nested as deep as we allow.
inline constexpr int kDeepestJson = 512;

class Tensor;

struct Json {
  struct Member;
  using List = std::vector<Json>;
  using Object = std::vector<Member>;

  // An integer is an int64_t if it is written with a minus sign, and else a uint64_t.
  // A tree that is built in memory may hold a tensor for its "values", so that weights are not copied.
  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, List, Object,
               std::shared_ptr<const Tensor>>
      value;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&value);
  }
  bool is_null() const { return value.index() == 0; }

  // The member `key`, if this is an object that has one.
  const Json* Find(absl::string_view key) const;

  // Whether there is such a member, and it is not null.
  bool Has(absl::string_view key) const {
    const Json* member = Find(key);
    return member != nullptr && !member->is_null();
  }

  // A few words for messages: `the string "a"`, `a list`.
  std::string Describe() const;
};

struct Json::Member {
  std::string key;
  Json value;
};

// Skips comments and a byte-order mark. A syntax error gives its line and column.
absl::StatusOr<Json> ParseJson(absl::string_view text);

// `text` as a JSON string, if it is UTF-8.
std::optional<std::string> StringLiteral(absl::string_view text);

}  // namespace untwist::internal
