// A ready-made language, in which every word is an operator of any arity.
//
//   EGraph<Symbol> egraph;
//   const Id root = "(+ x (* 2 y))"_term.Instantiate(egraph);
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"
#include "egraph/pattern.h"
#include "egraph/text.h"

namespace untwist::egraph {

// It is as cheap as a pointer to copy, compare and hash. Each word is stored once, until the program ends. Any thread
// may make one.
class Symbol {
 public:
  explicit Symbol(absl::string_view word) : entry_(Intern(word)) {}

  static Symbol OfInteger(int64_t value) { return Symbol(std::to_string(value)); }

  absl::string_view text() const { return entry_->first; }

  // The value of a word such as "-12".
  std::optional<int64_t> integer() const { return entry_->second; }

  static std::optional<Symbol> Parse(absl::string_view word, size_t /*arity*/) { return Symbol(word); }
  std::string ToText() const { return entry_->first; }

  bool operator==(const Symbol&) const = default;
  bool operator==(absl::string_view word) const { return text() == word; }

  template <typename H>
  friend H AbslHashValue(H state, Symbol symbol) {
    return H::combine(std::move(state), symbol.entry_);
  }

 private:
  using Words = std::map<std::string, std::optional<int64_t>, std::less<>>;

  // Shared libraries that hide their symbols must still have one table between them.
  [[gnu::visibility("default")]] static const Words::value_type* Intern(absl::string_view word) {
    static auto* const words = new Words;
    static auto* const mutex = new std::mutex;
    const std::lock_guard lock(*mutex);
    const auto [entry, is_new] = words->try_emplace(std::string(word));
    if (int64_t value = 0; is_new && absl::SimpleAtoi(word, &value)) entry->second = value;
    return &*entry;
  }

  const Words::value_type* entry_;
};

inline namespace literals {

// ParsePattern() for a text in the source. A mistake in it throws absl::BadStatusOrAccess.
inline Pattern<Symbol> operator""_term(const char* text, size_t size) {
  return ParsePattern<Symbol>({text, size}).value();
}

}  // namespace literals

}  // namespace untwist::egraph
