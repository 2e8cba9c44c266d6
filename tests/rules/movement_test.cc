#include <gtest/gtest.h>

#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"
#include "tests/support/seeds.h"

namespace untwist::internal {
namespace {

// Copies are so dear that every rule which saves one is taken, even on small tensors.
Options DearCopies() {
  Options options;
  options.costs = {.node = 2, .reshape = 1, .stored_byte = 0.25, .written_byte = 1, .transposed_byte = 1};
  return options;
}

// The operators of the result other than those that only change a shape.
std::string Work(const Model& model) {
  ExpectEqualClasses(model);
  std::vector<std::string> ops = absl::StrSplit(OptimizedOps(model, DearCopies()), ' ');
  std::erase_if(ops,
                [](const std::string& op) { return op == "Reshape" || op == "Flatten" || op.ends_with("queeze"); });
  return absl::StrJoin(ops, " ");
}

std::string Work(absl::string_view text) { return Work(ParseModel(text)); }

TEST(SplitWeights, ThroughABias) {
  EXPECT_EQ(Work(R"(
    x: f32[2,N,4]; w: f32[4,9] = random; b: f32[9] = random
    m = MatMul(x, w); a = Add(b, m); p, q = Split(a, [4,5], axis=2))"),
            "Gemm Gemm");
}

TEST(SplitWeights, WithHeadsOutsideTheParts) {
  EXPECT_EQ(Work(R"(
    x: f32[20,4]; w: f32[12,4] = random; b: f32[12] = random
    m = Gemm(x, w, b, transB=1); r = Reshape(m, [20,3,2,2]); p = Gather(r, 0, axis=2); q = Gather(r, -1, axis=2)
    return p, q)"),
            "Gemm Gemm");
}

TEST(SplitWeights, WithASymbolicBatch) {
  constexpr absl::string_view kProduct = "x: f32[N,M,4]; w: f32[4,6] = random; m = MatMul(x, w); ";
  EXPECT_TRUE(Fires("split-weights", absl::StrCat(kProduct, "r = Reshape(m, [0,0,3,2]); y = Gather(r, 1, axis=2)")));
  EXPECT_FALSE(Fires("split-weights", absl::StrCat(kProduct, "y = Gather(m, 0, axis=1)")));
  // The parts are rows and columns at once.
  EXPECT_FALSE(Fires("split-weights", R"(
    x: f32[N,2,4]; w: f32[4,6] = random; m = MatMul(x, w); r = Reshape(m, [0,3,4]); y = Gather(r, 1, axis=1))"));
}

TEST(SplitWeights, ThroughAViewAndAnActivation) {
  EXPECT_EQ(Work(R"(
    x: f32[20,4]; w: f32[4,6] = random
    m = MatMul(x, w); s = Sigmoid(m); a = Mul(m, s); r = Reshape(a, [20,2,3]); t = Transpose(r, perm=[1,0,2])
    y = Gather(t, 1))"),
            "MatMul Mul Sigmoid");
}

TEST(SplitWeights, OfAConvWithOneGroup) {
  constexpr absl::string_view kText = R"(
    x: f32[2,4,5,5]; w: f32[6,$0,1,1] = random; b: f32[6] = random
    c = Conv(x, w, b, group=$1); p, q = Split(c, [2,4], axis=1))";
  EXPECT_EQ(Work(absl::Substitute(kText, 4, 1)), "Conv Conv");
  EXPECT_EQ(Work(absl::Substitute(kText, 2, 2)), "Conv Split");
}

TEST(SplitWeights, NotRowsNorThroughWhatMixesColumns) {
  constexpr absl::string_view kProduct = "x: f32[6,4]; w: f32[4,6] = random; m = MatMul(x, w); ";
  EXPECT_EQ(Work(absl::StrCat(kProduct, "p, q = Split(m, [2,4], axis=0)")), "MatMul Split");
  EXPECT_EQ(Work(absl::StrCat(kProduct, "s = Softmax(m); p, q = Split(s, [2,4], axis=1)")), "MatMul Softmax Split");
}

TEST(Selections, RollsAndWindowsAreOneGather) {
  constexpr absl::string_view kRolls = R"(
    a = Slice(v, [1], [4], [1]); b = Slice(v, [0], [1], [1]); c = Concat(a, b, axis=1)
    d = Slice(c, [1], [6], [2]); e = Slice(c, [0], [1], [2]); f = Concat(d, e, axis=2))";
  EXPECT_EQ(Work(absl::StrCat("v: f32[2,4,6,8]", kRolls,
                              "; r = Reshape(f, [2,2,2,2,3,8]); y = Transpose(r, perm=[0,1,3,2,4,5])")),
            "Gather");
  EXPECT_EQ(Work(absl::StrCat("x: f32[2,2,2,2,3,8]; t = Transpose(x, perm=[0,1,3,2,4,5]); v = Reshape(t, [2,4,6,8])",
                              kRolls)),
            "Gather");
}

TEST(Selections, PatchMergingIsAView) {
  EXPECT_EQ(Work(R"(
    x: f32[2,4,6,5]
    a = Slice(x, [0,0], [9,9], [1,2], [2,2]); b = Slice(x, [1,0], [9,9], [1,2], [2,2])
    c = Slice(x, [0,1], [9,9], [1,2], [2,2]); d = Slice(x, [1,1], [9,9], [1,2], [2,2])
    y = Concat(a, b, c, d, axis=3))"),
            "Transpose");
}

TEST(Selections, ChainsBecomeOneCopy) {
  EXPECT_EQ(Work("x: f32[N,6,7]; a = Slice(x, [1], [5], [1]); y = Slice(a, [2], [6], [2])"), "Slice");
  EXPECT_EQ(Work("opset 9; x: f32[9]; a = Slice(x, starts=[1], ends=[8]); y = Slice(a, starts=[2], ends=[5])"),
            "Slice");
  EXPECT_EQ(Work("x: f32[5,8]; a = Gather(x, [4,0,-2,1]); y = Gather(a, [2,0,1])"), "Gather");
  EXPECT_EQ(Work("x: f32[N,5]; p, q = Split(x, [2,3], axis=1); c = Concat(p, q, axis=1); y = Relu(c)"), "Relu");
  EXPECT_EQ(Work("x: f32[3,2]; z: f32[3,4]; c = Concat(x, z, axis=1); s = Slice(c, [2], [6], [1]); y = Relu(s)"),
            "Relu");
}

TEST(Selections, NotOfTwoTensorsOrUnknownIndices) {
  EXPECT_EQ(Work("x: f32[4]; z: f32[4]; a = Slice(x, [1], [4]); b = Slice(z, [0], [1]); y = Concat(a, b, axis=0)"),
            "Concat Slice Slice");
  EXPECT_EQ(Work("x: f32[3,2]; z: f32[3,4]; c = Concat(x, z, axis=1); y = Slice(c, [1], [4], [1])"), "Concat Slice");
  EXPECT_EQ(Work("x: f32[5,8]; i: i64[3]; a = Gather(x, i); y = Gather(a, [2,0,1])"), "Gather Gather");
}

TEST(Selections, ALongChainFusesInLinearSpace) {
  std::string text = "v0: f32[300]";
  for (int i = 1; i <= 200; ++i) absl::StrAppend(&text, "; v", i, " = Slice(v", i - 1, ", [1], [300])");
  const Optimized result = OptimizeChecked(ParseModel(text));
  EXPECT_EQ(result.model.graph.nodes.size(), 1);
  EXPECT_LT(result.report.enodes, 30 * 200);
}

TEST(Concats, MergeAlongOneAxisOnly) {
  EXPECT_EQ(Work("x: f32[2,N]; z: f32[2,3]; c = Concat(x, z, axis=1); y = Concat(z, c, axis=1)"), "Concat");
  EXPECT_EQ(Work("x: f32[2,3]; z: f32[4,3]; c = Concat(x, x, axis=0); y = Concat(z, c, axis=1)"), "Concat Concat");
}

TEST(Concats, LoseOnlyPartsThatAreAlwaysEmpty) {
  EXPECT_EQ(Work("x: f32[2,3]; z: f32[2,0]; c = Concat(z, x, axis=1); y = Relu(c)"), "Relu");
  EXPECT_EQ(Work("x: f32[2,3]; z: f32[2,N]; c = Concat(z, x, axis=1); y = Relu(c)"), "Concat Relu");
}

TEST(Expands, GoWhereTheUserBroadcasts) {
  EXPECT_EQ(Work("x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = Sub(z, e)"), "Sub");
  EXPECT_EQ(Work(R"(
    k: f32[2,1,5,3]; q: f32[4,6,5]; e = Expand(k, [2,2,5,3]); r = Reshape(e, [4,5,3]); y = MatMul(q, r))"),
            "MatMul");
}

TEST(Expands, StayOnTheLeftOfAProductWhoseSumsMayBeEmpty) {
  constexpr absl::string_view kBody = "e = Expand(q, [2,1,1]); y = MatMul(e, k)";
  EXPECT_EQ(Work(absl::StrCat("q: f32[1,60,50]; k: f32[2,50,30];", kBody)), "MatMul");
  EXPECT_EQ(Work(absl::StrCat("q: f32[1,60,N]; k: f32[2,N,30];", kBody)), "Expand MatMul");
}

TEST(Expands, StayIfNoOtherOperandHasTheAxisOrItIsSummed) {
  EXPECT_EQ(Work("x: f32[3,1]; z: f32[3,1]; e = Expand(x, [3,4]); y = Sub(z, e)"), "Expand Sub");
  EXPECT_EQ(Work("x: f32[3,1]; z: f32[4,2]; e = Expand(x, [3,4]); y = MatMul(e, z)"), "Expand MatMul");
}

TEST(Neutrals, Vanish) {
  EXPECT_EQ(Work("x: f32[2]; a = Div(x, [1.0,1.0]); r = Exp(a); y = Sub(r, 0.0)"), "Exp");
  EXPECT_EQ(Work("x: f32[2]; z: f32[2]; c: bool[2] = [0,0]; a = Where(c, z, x); y = Exp(a)"), "Exp");
  EXPECT_EQ(Work("x: bool[2]; c: bool[1] = [1]; a = And(c, x); y = Not(a)"), "Not");
}

TEST(Neutrals, NotIfTheyBroadcastOrChangeTheSignOfZero) {
  EXPECT_EQ(Work("x: f32[3,1]; a = Mul(x, [1.0,1.0]); y = Exp(a)"), "Exp Mul");
  EXPECT_EQ(Work("x: f32[2]; a = Add(x, 0.0); y = Reciprocal(a)"), "Add Reciprocal");
  EXPECT_EQ(Work("x: f32[2]; z: f32[2]; c: bool[2] = [0,1]; y = Where(c, z, x)"), "Where");
}

TEST(RoundTrips, Vanish) {
  EXPECT_EQ(Work("x: f32[N]; a = Neg(x); b = Neg(a); c = Relu(b); y = Relu(c)"), "Relu");
  EXPECT_EQ(Work("x: f32[N]; a = Exp(x); y = Exp(a)"), "Exp Exp");
}

TEST(RoundTrips, OfQuantizationNeedTheSameSafeParameters) {
  constexpr absl::string_view kText = R"(
    x: f32[8]; z: i8[] = [3]; other: i8[] = [4]
    q = QuantizeLinear(x, $0, z); d = DequantizeLinear(q, $0, z); y = QuantizeLinear(d, $1, $2))";
  constexpr absl::string_view kAll = "DequantizeLinear QuantizeLinear QuantizeLinear";
  EXPECT_EQ(Work(absl::Substitute(kText, "0.02", "0.02", "z")), "QuantizeLinear");
  EXPECT_EQ(Work(absl::Substitute(kText, "0.02", "0.03", "z")), kAll);
  EXPECT_EQ(Work(absl::Substitute(kText, "0.02", "0.02", "other")), kAll);
  EXPECT_EQ(Work(absl::Substitute(kText, "1e38", "1e38", "z")), kAll);
}

TEST(Casts, MergeOnlyThroughAWiderType) {
  EXPECT_EQ(Work("x: f16[4]; a = Cast(x, to=1); b = Cast(a, to=10); y = Relu(b)"), "Relu");
  EXPECT_EQ(Work("x: u8[4]; a = Cast(x, to=7); y = Cast(a, to=1)"), "Cast");
  EXPECT_EQ(Work("x: f32[4]; a = Cast(x, to=10); y = Cast(a, to=1)"), "Cast Cast");
  EXPECT_EQ(Work("x: i8[4]; a = Cast(x, to=12); y = Cast(a, to=1)"), "Cast Cast");
}

// Gives the last node of `text` an equation, whose commas the text cannot hold.
std::string EinsumWork(absl::string_view text, const std::string& equation) {
  Model model = ParseModel(text);
  model.graph.nodes.back().Set("equation", equation);
  return Work(model);
}

TEST(Einsums, LetLayoutsThrough) {
  EXPECT_EQ(EinsumWork("x: f32[2,3,4]; r = Relu(x); t = Transpose(r, perm=[1,2,0]); y = Einsum(t)", "bca->abc"),
            "Relu");
  EXPECT_EQ(
      EinsumWork("x: f32[2,3,4]; z: f32[2,4,5]; t = Transpose(z, perm=[2,0,1]); y = Einsum(x, t)", "bik,jbk->bij"),
      "MatMul");
}

TEST(Einsums, NotDiagonalsOrLoneSums) {
  EXPECT_EQ(EinsumWork("x: f32[3,3]; y = Einsum(x)", "ii->i"), "Einsum");
  EXPECT_EQ(EinsumWork("x: f32[3,4]; z: f32[4,5]; y = Einsum(x, z)", "ik,kj->i"), "Einsum");
}

// A product, and then steps that each copy from the value before.
class RandomCopies {
 public:
  explicit RandomCopies(int seed) : random_(seed) {}

  std::string Text() {
    std::string text = absl::StrCat("x: f32[", Below(2) == 0 ? "N" : "2",
                                    ",4,3]; w: f32[3,12] = random; b: f32[12] = random; m = MatMul(x, w); "
                                    "a = Add(m, b); v0 = Reshape(a, [0,4,2,6])");
    const int steps = 1 + Below(5);
    for (int i = 0; i < steps; ++i) absl::StrAppend(&text, "; ", absl::Substitute(Step(), i, i + 1));
    return text;
  }

 private:
  int Below(int count) { return static_cast<int>(random_() % count); }

  std::string Step() {
    const int axis = 1 + Below(3);
    const int other = 1 + axis % 3;
    int& size = dims_[axis];
    const int cut = Below(size);
    switch (Below(6)) {
      case 0: {
        const int step = 1 + Below(2);
        size = (size - cut + step - 1) / step;
        return absl::StrCat("v$1 = Slice(v$0, [", cut, "], [99], [", axis, "], [", step, "])");
      }
      case 1: {
        std::vector<int> indices(1 + Below(4));
        for (int& index : indices) index = Below(2 * size) - size;
        size = static_cast<int>(indices.size());
        return absl::StrCat("v$1 = Gather(v$0, [", absl::StrJoin(indices, ","), "], axis=", axis, ")");
      }
      case 2:
        return absl::StrCat("p$0, q$0 = Split(v$0, [", cut, ",", size - cut, "], axis=", axis, "); v$1 = Concat(",
                            Below(2) == 0 ? "p$0, q$0" : "q$0, p$0", ", axis=", axis, ")");
      case 3:
        size *= 2;
        return absl::StrCat("r$0 = Relu(v$0); v$1 = Concat(v$0, r$0, axis=", axis, ")");
      case 4:
        dims_[other] *= 2;
        size = 1;
        return absl::StrCat("p$0 = Gather(v$0, [0], axis=", axis, "); q$0 = Gather(v$0, [", cut, "], axis=", axis,
                            "); v$1 = Concat(p$0, q$0, axis=", other, ")");
      default: {
        Ints perm = Iota(4);
        std::swap(perm[axis], perm[other]);
        std::swap(size, dims_[other]);
        return absl::StrCat("v$1 = Transpose(v$0, perm=[", absl::StrJoin(perm, ","), "])");
      }
    }
  }

  std::mt19937 random_;
  std::vector<int> dims_ = {0, 4, 2, 6};
};

TEST(Selections, RandomChainsKeepTheirValues) {
  for (int seed = 0; seed < Scaled(200); ++seed) {
    const std::string text = RandomCopies(seed).Text();
    SCOPED_TRACE(text);
    OptimizeChecked(ParseModel(text), DearCopies());
    EXPECT_GT(ExpectEqualClasses(ParseModel(text)), 0);
  }
}

}  // namespace
}  // namespace untwist::internal
