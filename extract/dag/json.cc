#include "extract/dag/json.h"

#include <charconv>
#include <cmath>
#include <iterator>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "egraph/internal/quote.h"

namespace untwist::dag {
namespace {

std::string Escape(char c) {
  if (c == '"' || c == '\\') return {'\\', c};
  return c < ' ' ? absl::StrCat("\\u", absl::Hex(c, absl::kZeroPad4)) : std::string(1, c);
}

// The shortest text that reads back as `value`, and as a float.
std::string Number(double value) {
  if (!std::isfinite(value)) return "null";
  const bool is_plain = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e15);
  const std::chars_format format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  char buffer[32];
  const std::string text(buffer, std::to_chars(buffer, std::end(buffer), value, format).ptr);
  return is_plain && value == std::floor(value) ? text + ".0" : text;
}

}  // namespace

std::string ToJson(const Problem& problem, absl::Span<const std::string> operators) {
  absl::flat_hash_map<Id, size_t> members;
  for (size_t i = 0; i < problem.nodes.size(); ++i) members.try_emplace(problem.nodes[i].eclass, i);
  const auto child = [&](std::string* out, Id id) { absl::StrAppend(out, "\"n", members.at(id), "\""); };
  const auto root = [](std::string* out, Id id) { absl::StrAppend(out, "\"c", id, "\""); };
  std::string text = "{\"nodes\": {";
  for (size_t i = 0; i < problem.nodes.size(); ++i) {
    const Node& node = problem.nodes[i];
    absl::StrAppend(&text, i > 0 ? "," : "", "\n  \"n", i, "\": {\"children\":[",
                    absl::StrJoin(node.children, ",", child), "],\"cost\":", Number(node.cost), ",\"eclass\":\"c",
                    node.eclass, "\",\"op\":", egraph::internal::Quote(operators.at(i), Escape), "}");
  }
  text += "\n}";
  if (!problem.roots.empty())
    absl::StrAppend(&text, ", \"root_eclasses\": [", absl::StrJoin(problem.roots, ", ", root), "]");
  return text + "}\n";
}

}  // namespace untwist::dag
