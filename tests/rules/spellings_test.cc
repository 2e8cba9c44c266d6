// Each definition, spelled in random ways.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"
#include "tests/support/seeds.h"

namespace untwist::internal {
namespace {

// Writes a graph. Each method adds nodes, and returns the name of their result.
class RandomSpelling {
 public:
  explicit RandomSpelling(uint32_t seed) : random_(seed) {
    if (Below(2) == 0) x_ = Call("Add", {"x", "z"});
  }

  std::string text() const { return text_; }

  void Gelu() { HalfOfXTimesOnePlus(Call("Erf", {Times({x_}, 1 / std::numbers::sqrt2)})); }

  void GeluWithTanh() {
    const double scale = std::sqrt(2 / std::numbers::pi);
    const std::vector<std::string> cube =
        Below(2) == 0 ? std::vector{x_, x_, x_} : std::vector{Call("Pow", {x_, "3.0"})};
    const int way = Below(3);
    const std::string inner = way == 0   ? Times({Plus(x_, Times(cube, 0.044715))}, scale)
                              : way == 1 ? Plus(Times({x_}, scale), Times(cube, scale * 0.044715))
                                         : Times({x_, Plus("1.0", Times({x_, x_}, 0.044715))}, scale);
    HalfOfXTimesOnePlus(Call("Tanh", {inner}));
  }

  void HardSwish() {
    const std::string shifted = Below(2) == 0 ? Plus(x_, "3.0") : Call("Sub", {x_, "-3.0"});
    Times({x_, Call("Clip", {shifted, "0.0", "6.0"})}, 1 / 6.0);
  }

  void LayerNormalization() {
    const std::string mean = Mean(x_);
    const std::string centred = Below(2) == 0 ? Call("Sub", {x_, mean}) : Plus(x_, Call("Neg", {mean}));
    const std::string square = Below(2) == 0 ? Call("Pow", {centred, "2.0"}) : Call("Mul", {centred, centred});
    const std::string variance = Plus(Mean(square), "0.001");
    const int way = Below(4);
    if (way == 0) {
      Plus(Times({Call("Div", {centred, Root(variance)}), "g"}), "b");
    } else if (way == 1) {
      Plus(Times({centred, InverseRoot(variance), "g"}), "b");
    } else if (way == 2) {
      Times({centred, InverseRoot(variance)});
    } else {
      const std::string scale = Times({InverseRoot(variance), "g"});
      Plus(Times({x_, scale}), Call("Sub", {"b", Times({mean, scale})}));
    }
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }

  std::string Call(absl::string_view op, const std::vector<std::string>& operands) {
    std::string name = absl::StrCat("v", ++values_);
    absl::StrAppend(&text_, "; ", name, " = ", op, "(", absl::StrJoin(operands, ", "), ")");
    return name;
  }

  std::string Plus(const std::string& a, const std::string& b) {
    return Below(2) == 0 ? Call("Add", {a, b}) : Call("Add", {b, a});
  }

  // The factors in any order and grouping. The number multiplies or divides any one group.
  std::string Times(std::vector<std::string> factors, double number = 1) {
    while (factors.size() > 1 || number != 1) {
      std::swap(factors.back(), factors[Below(factors.size())]);
      const std::string last = factors.back();
      if (number != 1 && Below(factors.size()) == 0) {
        const auto literal = [](double value) { return absl::StrFormat("%.9f", value); };
        const int way = Below(3);
        factors.back() = way == 0   ? Call("Div", {last, literal(1 / number)})
                         : way == 1 ? Call("Mul", {last, literal(number)})
                                    : Call("Mul", {literal(number), last});
        number = 1;
      } else if (factors.size() > 1) {
        factors.pop_back();
        std::string& other = factors[Below(factors.size())];
        other = Call("Mul", {last, other});
      }
    }
    return factors[0];
  }

  std::string Mean(const std::string& value) {
    return Call("ReduceMean",
                {value, Below(2) == 0 ? "[-1]" : "[2]", Below(2) == 0 ? "keepdims=1" : "noop_with_empty_axes=0"});
  }

  std::string Root(const std::string& value) {
    return Below(2) == 0 ? Call("Sqrt", {value}) : Call("Pow", {value, "0.5"});
  }

  std::string InverseRoot(const std::string& value) {
    const int way = Below(4);
    return way == 0   ? Call("Reciprocal", {Root(value)})
           : way == 1 ? Call("Div", {"1.0", Root(value)})
           : way == 2 ? Root(Call("Reciprocal", {value}))
                      : Call("Pow", {value, "-0.5"});
  }

  void HalfOfXTimesOnePlus(const std::string& f) {
    const int way = Below(4);
    if (way == 0) Times({x_, Plus(f, "1.0")}, 0.5);
    if (way == 1) Times({x_, Plus(Times({f}, 0.5), "0.5")});
    if (way == 2) Times({Plus(x_, Times({x_, f}))}, 0.5);
    if (way == 3) Plus(Times({x_}, 0.5), Times({x_, f}, 0.5));
  }

  std::mt19937 random_;
  std::string text_ = "opset 20; x: f32[N,3,5]; z: f32[5]; g: f32[5] = random; b: f32[5] = random";
  std::string x_ = "x";
  int values_ = 0;
};

TEST(Definitions, FuseInAnySpelling) {
  const std::pair<std::string, void (RandomSpelling::*)()> definitions[] = {
      {"Gelu", &RandomSpelling::Gelu},
      {"Gelu", &RandomSpelling::GeluWithTanh},
      {"HardSwish", &RandomSpelling::HardSwish},
      {"LayerNormalization", &RandomSpelling::LayerNormalization},
  };
  for (uint32_t seed = 0; seed < Scaled(240); ++seed) {
    const auto& [op, spell] = definitions[seed % std::size(definitions)];
    RandomSpelling spelling(seed);
    (spelling.*spell)();
    const std::string text = spelling.text();
    EXPECT_EQ(OptimizedOps(text), text.find("Add(x, z)") != std::string::npos ? "Add " + op : op) << text;
    EXPECT_GT(ExpectEqualClasses(ParseModel(text)), 0) << text;
  }
}

TEST(Definitions, SpellOutWhatCostsExtra) {
  const std::pair<const char*, const char*> cases[] = {
      {"opset 20; y = Gelu(x)", "Erf"},
      {"opset 20; y = Gelu(x, approximate=\"tanh\")", "Tanh"},
      {"y = HardSwish(x)", "HardSigmoid"},
      {"y = LayerNormalization(x, g)", "Sqrt"},
      {"opset 18; y = LayerNormalization(x, g, g, epsilon=0.25)", "Sqrt"},
  };
  for (const auto& [node, part] : cases) {
    const Model model = ParseModel(absl::StrCat("x: f32[N,3,5]; g: f32[5] = random; ", node));
    const std::string& op = model.graph.nodes[0].op;
    EXPECT_EQ(OptimizedOps(model), op);
    Options dear;
    dear.costs.surcharges[op].node = 1e12;
    const std::string spelled = OptimizedOps(model, dear);
    EXPECT_EQ(spelled.find(op), std::string::npos) << spelled;
    EXPECT_NE(spelled.find(part), std::string::npos) << spelled;
  }
}

TEST(Definitions, NotWhereSomethingWouldHaveToCancel) {
  constexpr absl::string_view kGelu =
      "opset 20; x: f32[9]; a = Div(x, 1.4142135); e = Erf(a); b = Add(e, 1.0); h = Mul(b, 0.5); ";
  EXPECT_TRUE(Fires("fuse-gelu", absl::StrCat(kGelu, "y = Mul(x, h)")));
  for (const char* x : {"p = Mul(x, x); q = Sqrt(p)", "p = Sqrt(x); q = Mul(p, p)", "p = Mul(x, x); q = Div(p, x)",
                        "p = Add(x, x); q = Sub(p, x)"}) {
    EXPECT_FALSE(Fires("fuse-gelu", absl::StrCat(kGelu, x, "; y = Mul(q, h)"))) << x;
  }
}

}  // namespace
}  // namespace untwist::internal
