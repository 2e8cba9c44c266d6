#include "frontend/explain/explanation.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "frontend/api/wording.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

// `text` as one word of a shell command.
std::string ShellWord(const std::string& text) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-./:", c); };
  if (std::ranges::all_of(text, is_plain)) return text;
  return absl::StrCat("'", absl::StrReplaceAll(Printable(text), {{"'", "'\\''"}}), "'");
}

std::string AlternativeOf(const Remaining& transpose) {
  if (*transpose.alternative <= 0) {
    return "A graph without it is no dearer, Reshapes aside. Either those decided, or the search stopped short of it.";
  }
  constexpr size_t kMostNamed = 3;
  const std::vector<std::string>& changes = transpose.alternative_changes;
  std::string text =
      absl::StrCat("It is the cheaper choice: a graph without it costs ", Grouped(*transpose.alternative), " more");
  if (!changes.empty()) {
    const size_t named = std::min(changes.size(), kMostNamed);
    absl::StrAppend(&text, ", and changes ", absl::StrJoin(changes.begin(), changes.begin() + named, ", "));
    if (named < changes.size()) absl::StrAppend(&text, " and ", Counted(changes.size() - named, "other node"));
  }
  return text + ".";
}

}  // namespace

std::string TitleOf(const Node& node) {
  const std::string& name = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  return absl::StrCat(Printable(OperatorOf(node)), " ", Quoted(name));
}

std::vector<std::string> ReasonsOf(const Remaining& transpose) {
  std::vector<std::string> lines;
  for (const Holder& holder : transpose.above) lines.push_back(absl::StrCat("Above: ", holder.text, "."));
  for (const Holder& holder : transpose.below) lines.push_back(absl::StrCat("Below: ", holder.text, "."));
  if (transpose.alternative) lines.push_back(AlternativeOf(transpose));
  if (!transpose.remark.empty()) lines.push_back(transpose.remark);
  return lines;
}

std::string ReasonOf(const Removed& transpose) {
  return transpose.rules.empty() ? transpose.remark : absl::StrJoin(transpose.rules, ", ");
}

std::string TextOf(const Advice& advice) {
  return absl::StrCat(advice.option, " ", ShellWord(advice.argument), " would save ", Grouped(advice.saving),
                      advice.transposes > 0 ? " and " + Counted(advice.transposes, "Transpose") : "");
}

std::string TextOf(const Explanation& explanation) {
  const size_t count = explanation.remaining.size();
  std::string text = count == 0   ? "No Transpose remains.\n"
                     : count == 1 ? "1 Transpose remains.\n"
                                  : absl::StrCat(count, " Transposes remain, dearest first.\n");
  int number = 0;
  for (const Remaining& transpose : explanation.remaining) {
    absl::StrAppend(&text, "\n", ++number, ". ", transpose.title, ", cost ", Grouped(transpose.cost), "\n");
    for (const std::string& line : ReasonsOf(transpose)) absl::StrAppend(&text, "   ", line, "\n");
  }
  if (!explanation.advice.empty()) absl::StrAppend(&text, "\nIf the interface may change:\n");
  for (const Advice& advice : explanation.advice) absl::StrAppend(&text, "   ", TextOf(advice), "\n");
  if (!explanation.removed.empty()) {
    absl::StrAppend(&text, "\n", Counted(explanation.removed.size(), "Transpose"), " of the input went or moved:\n");
  }
  for (const Removed& transpose : explanation.removed) {
    absl::StrAppend(&text, "   ", transpose.title, ": ", ReasonOf(transpose), "\n");
  }
  return text;
}

}  // namespace untwist::internal
