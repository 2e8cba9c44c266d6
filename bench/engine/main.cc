// `bench_engine FILE ROUNDS [fold]` saturates a workload through the public interface, and prints the seconds, classes,
// nodes and cost. Each line of FILE is a term or a rule. With `fold`, an analysis folds constants, a rule may end in
// `if` and the variables that must be constants, and the smallest form of the last term is extracted.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "egraph/egraph.h"
#include "egraph/runner.h"
#include "egraph/text.h"
#include "egraph/tree.h"

namespace {

namespace eg = untwist::egraph;

// A number, or the index of an interned word.
struct Word {
  static constexpr uint32_t kAdd = 0;
  static constexpr uint32_t kMul = 1;

  uint32_t is_number : 1;
  int32_t value : 31;

  static std::optional<Word> Parse(absl::string_view word, size_t /*arity*/) {
    if (int32_t number = 0; absl::SimpleAtoi(word, &number)) return Word{1, number};
    static std::vector<std::string> words = {"Add", "Mul"};
    const auto index = static_cast<int32_t>(std::ranges::find(words, word) - words.begin());
    if (index == std::ssize(words)) words.emplace_back(word);
    return Word{0, index};
  }

  bool operator==(const Word&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, Word word) {
    return H::combine(std::move(state), 2 * word.value + word.is_number);
  }
};

struct Folding {
  using Data = std::optional<int32_t>;
  using EGraph = eg::EGraph<Word, Folding>;

  Data Make(const EGraph& egraph, Word word, absl::Span<const eg::Id> children, eg::Id /*id*/) {
    if (word.is_number) return int32_t{word.value};
    if (word.value > Word::kMul || !egraph.data(children[0]) || !egraph.data(children[1])) return std::nullopt;
    const int32_t a = *egraph.data(children[0]);
    const int32_t b = *egraph.data(children[1]);
    return word.value == Word::kAdd ? a + b : a * b;
  }

  eg::Merged Merge(Data& into, Data from) { return eg::MergeKnown(into, from); }

  void Modify(EGraph& egraph, eg::Id id) {
    if (const Data value = egraph.data(id)) egraph.Union(id, egraph.Add({1, *value}, {}));
  }
};

template <typename G>
eg::Guard<G> AreConstants(absl::string_view variables) {
  const std::vector<std::string> names = absl::StrSplit(variables, ' ', absl::SkipEmpty());
  if constexpr (std::is_same_v<G, Folding::EGraph>) {
    if (names.empty()) return nullptr;
    return [names](const G& egraph, const eg::Match& match) {
      return std::ranges::all_of(names, [&](const std::string& name) { return egraph.data(match[name]).has_value(); });
    };
  }
  return nullptr;
}

template <typename G>
void Measure(std::ifstream file, size_t rounds, bool extracts) {
  G egraph;
  eg::Id root = eg::kNoId;
  std::vector<eg::Rule<G>> rules;
  for (std::string line; std::getline(file, line);) {
    if (absl::StrContains(line, "=>")) {
      const std::pair<std::string, std::string> rule = absl::StrSplit(line, " if ");
      rules.push_back(eg::ParseRewrite<G>(line, rule.first, AreConstants<G>(rule.second)).value());
    } else {
      root = eg::ParsePattern<Word>(line).value().Instantiate(egraph);
    }
  }
  double cost = 0;
  const auto start = std::chrono::steady_clock::now();
  eg::Run(egraph, rules, {.iterations = rounds});
  if (extracts) eg::CheapestTree(egraph, root, eg::OnePerNode(), &cost);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << time.count() << ' ' << egraph.class_count() << ' ' << egraph.node_count() << ' ' << cost << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  const bool folds = argc == 4;
  (folds ? Measure<Folding::EGraph> : Measure<eg::EGraph<Word>>)(std::ifstream(argv[1]), std::stoul(argv[2]), folds);
}
