#include "frontend/explain/sentences.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/api/wording.h"
#include "frontend/explain/rule_words.h"

namespace untwist::internal {
namespace {

// The items with equal keys together, in the order in which the keys first come.
template <typename T, typename KeyOf>
std::vector<std::vector<const T*>> GroupBy(const std::vector<T>& items, const KeyOf& key_of) {
  std::vector<std::vector<const T*>> groups;
  absl::flat_hash_map<std::string, size_t> places;
  for (const T& item : items) {
    const auto [place, is_new] = places.try_emplace(key_of(item), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&item);
  }
  return groups;
}

std::string Amount(double cost, const Explanation& explanation) {
  return explanation.costs_are_times ? InTime(cost) : Grouped(cost) + " in cost";
}

Sentence AlternativeOf(const Remaining& transpose, const Explanation& explanation) {
  if (*transpose.alternative <= 0) {
    return {
        {"A graph without it is no dearer, Reshapes aside. Either those decided, or the search stopped short of it."}};
  }
  constexpr size_t kMostNamed = 3;
  const std::vector<Mention>& changes = transpose.alternative_changes;
  Sentence sentence = {
      {"It is the cheaper choice: a graph without it adds " + Amount(*transpose.alternative, explanation)}};
  for (size_t i = 0; i < std::min(changes.size(), kMostNamed); ++i) {
    sentence.insert(sentence.end(), {Mention{i == 0 ? ", and changes " : ", "}, changes[i]});
  }
  if (changes.size() > kMostNamed) sentence.push_back({" and " + Counted(changes.size() - kMostNamed, "other node")});
  sentence.push_back({"."});
  return sentence;
}

Entry EntryOf(const Remaining& transpose, const Explanation& explanation) {
  constexpr const char* kPlaces[] = {"Above: ", "Below: ", "On another branch: "};
  Entry entry = {transpose.subject, transpose.graph};
  if (!transpose.shapes.empty()) entry.details = " " + transpose.shapes;
  if (transpose.cost > 0) entry.details += ", " + Amount(transpose.cost, explanation);
  for (const Holder& holder : transpose.holders) {
    entry.reasons.push_back({Mention{kPlaces[static_cast<int>(holder.place)]}, holder.subject,
                             Mention{absl::StrCat(" ", holder.why, ".", holder.cure.empty() ? "" : " ", holder.cure)}});
  }
  if (transpose.alternative) entry.reasons.push_back(AlternativeOf(transpose, explanation));
  if (!transpose.remark.empty()) entry.reasons.push_back({Mention{transpose.remark}});
  return entry;
}

// Its reasons without names, sizes and places. What must be declared is never hidden in a group.
std::string KindOf(const Remaining& transpose) {
  std::set<std::string> holders;
  for (const Holder& holder : transpose.holders) {
    const std::string& text = holder.subject.text;
    if (holder.kind == Holder::Kind::kMissingShape) return holder.subject.text;
    holders.insert(absl::StrCat(text.substr(0, text.find('"')), holder.why));
  }
  if (transpose.is_of_attention) return "attention";
  return holders.empty() ? transpose.remark : absl::StrJoin(holders, "\n");
}

std::string HeadingOf(const std::vector<const Remaining*>& group, double cost, const Explanation& explanation) {
  const bool is_attention = KindOf(*group.front()) == "attention";
  if (group.size() == 1) return is_attention ? "It belongs to attention, and puts its heads in place." : "";
  return absl::StrCat(Counted(std::ssize(group), "Transpose"),
                      is_attention ? " belong to attention, and put its heads in place" : " have the same reasons",
                      cost > 0 ? absl::StrCat(", ", Amount(cost, explanation), " in all.") : ".");
}

// Rules that only clear the way for others are named if there is no other.
std::string ReasonOf(const Removed& transpose) {
  if (transpose.rules.empty()) return transpose.remark;
  std::vector<std::string> rules = transpose.rules;
  const auto is_minor = [](const std::string& rule) { return OnlyMovesLayouts(rule) || rule == "drop-identities"; };
  if (!std::ranges::all_of(rules, is_minor)) std::erase_if(rules, is_minor);
  return Described(rules);
}

// "52 Add and 3 Mul": the operators whose count has the sign, most first.
std::string ListOperators(const Saving& saving, int sign) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::pair<int, std::string>> counts;
  for (const auto& [op, count] : saving.nodes) {
    if (count * sign > 0) counts.emplace_back(count * sign, op);
  }
  std::ranges::stable_sort(counts, std::greater(), &std::pair<int, std::string>::first);
  std::vector<std::string> items;
  int others = 0;
  for (const auto& [count, op] : counts) {
    if (items.size() < kMostNamed || counts.size() == kMostNamed + 1) {
      items.push_back(absl::StrCat(Grouped(count), " ", Printable(op)));
    } else {
      others += count;
    }
  }
  if (others > 0) items.push_back(Counted(others, "other node"));
  return Enumerated(items);
}

}  // namespace

std::vector<Group> GroupsOfRemaining(const Explanation& explanation) {
  std::vector<std::pair<double, Group>> priced;
  for (const std::vector<const Remaining*>& members : GroupBy(explanation.remaining, KindOf)) {
    auto& [cost, group] = priced.emplace_back();
    for (const Remaining* transpose : members) {
      cost += transpose->cost;
      group.entries.push_back(EntryOf(*transpose, explanation));
    }
    group.heading = HeadingOf(members, cost, explanation);
  }
  std::ranges::stable_sort(priced, std::greater(), &std::pair<double, Group>::first);
  std::vector<Group> groups;
  for (auto& [cost, group] : priced) groups.push_back(std::move(group));
  return groups;
}

std::vector<Group> GroupsOfRemoved(const Explanation& explanation) {
  std::vector<Group> groups;
  for (const std::vector<const Removed*>& members : GroupBy(explanation.removed, ReasonOf)) {
    Group& group = groups.emplace_back(Group{AsSentence(ReasonOf(*members.front()))});
    for (const Removed* transpose : members) group.entries.push_back({transpose->subject, transpose->graph});
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.entries.size(); });
  return groups;
}

std::string TextOf(const Advice& advice, const Explanation& explanation) {
  const std::string transposes = Counted(advice.transposes, "Transpose");
  if (advice.fuses_attention) return absl::StrCat(advice.option, " would fuse attention, and remove ", transposes);
  return absl::StrCat(advice.option, " would save ", Amount(advice.saving, explanation),
                      advice.transposes > 0 ? " and " + transposes : "");
}

std::string TextOf(const Saving& saving) {
  std::string text = saving.cause;
  if (std::abs(saving.nanoseconds) >= 1) {
    absl::StrAppend(&text, ": ", InTime(std::abs(saving.nanoseconds)), saving.nanoseconds > 0 ? " less" : " more");
  }
  if (const std::string gone = ListOperators(saving, 1); !gone.empty()) absl::StrAppend(&text, ". Gone: ", gone);
  if (const std::string added = ListOperators(saving, -1); !added.empty()) absl::StrAppend(&text, ". New: ", added);
  return AsSentence(text);
}

std::string AsSentence(std::string text) {
  if (!text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return text + ".";
}

}  // namespace untwist::internal
