#include "frontend/explain/explanation.h"

#include "absl/strings/str_cat.h"
#include "frontend/api/wording.h"
#include "frontend/explain/sentences.h"
#include "frontend/explain/wiring.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kIndent = "   ";

std::string TextOfRemaining(const Explanation& explanation) {
  const size_t count = explanation.remaining.size();
  std::string text = count == 0   ? "No Transpose remains.\n"
                     : count == 1 ? "1 Transpose remains.\n"
                                  : absl::StrCat(count, " Transposes remain, dearest first.\n");
  int number = 0;
  for (const Group& group : GroupsOfRemaining(explanation)) {
    const Entry& first = group.entries.front();
    const std::string lead = absl::StrCat(++number, ". ");
    const std::string indent(lead.size(), ' ');
    if (!group.heading.empty())
      text += Wrapped(lead, group.heading + (group.entries.size() > 1 ? " The dearest:" : ""));
    text += Wrapped(group.heading.empty() ? lead : indent, first.subject.text + first.details);
    for (const Sentence& reason : first.reasons) {
      std::string line;
      for (const Mention& part : reason) line += part.text;
      text += Wrapped(indent, line);
    }
  }
  return text;
}

std::string TextOfRemoved(const Explanation& explanation) {
  if (explanation.removed.empty()) return "";
  std::string text =
      absl::StrCat("\n", Counted(std::ssize(explanation.removed), "Transpose"), " of the input went or moved:\n");
  for (const Group& group : GroupsOfRemoved(explanation)) {
    const int64_t others = std::ssize(group.entries) - 1;
    text += Wrapped(kIndent, absl::StrCat(group.entries.front().subject.text,
                                          others > 0 ? " and " + Counted(others, "other") : "", ": ", group.heading));
  }
  return text;
}

}  // namespace

Mention MentionOf(const Node& node) {
  const std::string result = FirstResultOf(node);
  return {Printable(absl::StrCat(OperatorOf(node), " ", Quoted(node.name.empty() ? result : node.name))), result};
}

std::string KeyOf(const Graph& graph) {
  std::string key = Quoted(graph.name);
  for (const Declaration& output : graph.outputs) key += Quoted(output.name);
  return key;
}

std::string TextOf(const Explanation& explanation) {
  std::string text = explanation.totals + (explanation.savings.empty() ? "" : "\nWhat saved most:\n");
  for (const Saving& saving : explanation.savings) text += Wrapped(" - ", TextOf(saving));
  absl::StrAppend(&text, "\n", TextOfRemaining(explanation));
  if (!explanation.advice.empty()) text += "\nIf the target or the interface may change:\n";
  for (const Advice& advice : explanation.advice) absl::StrAppend(&text, kIndent, TextOf(advice, explanation), "\n");
  return text + TextOfRemoved(explanation);
}

}  // namespace untwist::internal
