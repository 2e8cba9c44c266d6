// Bad input travels as absl::Status; a broken invariant stops the program.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace untwist::internal {

// The input is wrong. The message is the concatenation of `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The input may be right, but we cannot handle it.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

// `status`, with "`place`: " before its message.
inline absl::Status At(absl::string_view place, const absl::Status& status) {
  return status.ok() ? status : absl::Status(status.code(), absl::StrCat(place, ": ", status.message()));
}

[[noreturn]] inline void CheckFailed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: internal error: %s does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace untwist::internal

#define UNTWIST_CHECK(condition) \
  ((condition) ? void() : ::untwist::internal::CheckFailed(#condition, __FILE__, __LINE__))

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status status_ = (expression); !status_.ok()) return status_; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define UNTWIST_JOIN_(a, b) a##b
#define UNTWIST_JOIN(a, b) UNTWIST_JOIN_(a, b)
#define UNTWIST_ASSIGN_(result, target, expression) \
  auto result = (expression);                       \
  if (!result.ok()) return result.status();         \
  target = *std::move(result)
#define ASSIGN_OR_RETURN(target, expression) UNTWIST_ASSIGN_(UNTWIST_JOIN(result_, __LINE__), target, expression)
// NOLINTEND(bugprone-macro-parentheses)
