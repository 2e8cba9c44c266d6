// `bench_engine FILE ROUNDS` saturates a workload through the public interface, and prints the seconds, classes and
// nodes. Each line of FILE is a term or a rule.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "egraph/egraph.h"
#include "egraph/runner.h"
#include "egraph/text.h"

namespace {

namespace eg = untwist::egraph;

// The index of an interned word.
struct Word {
  uint32_t index;

  static std::optional<Word> Parse(absl::string_view word, size_t /*arity*/) {
    static std::vector<std::string> words;
    const auto index = static_cast<uint32_t>(std::ranges::find(words, word) - words.begin());
    if (index == words.size()) words.emplace_back(word);
    return Word{index};
  }

  bool operator==(const Word&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, Word word) {
    return H::combine(std::move(state), word.index);
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  using EGraph = eg::EGraph<Word>;
  EGraph egraph;
  std::vector<eg::Rule<EGraph>> rules;
  std::ifstream file(argv[1]);
  for (std::string line; std::getline(file, line);) {
    if (absl::StrContains(line, "=>")) {
      rules.push_back(eg::ParseRewrite<EGraph>(line, line).value());
    } else {
      eg::ParsePattern<Word>(line).value().Instantiate(egraph);
    }
  }
  const auto start = std::chrono::steady_clock::now();
  eg::Run(egraph, rules, {.iterations = std::stoul(argv[2])});
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << time.count() << ' ' << egraph.class_count() << ' ' << egraph.node_count() << '\n';
}
