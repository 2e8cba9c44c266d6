#include "examples/lambda/lambda.h"

#include <string>

#include "gtest/gtest.h"
#include "tests/egraph/goals.h"

namespace untwist::egraph {
namespace {

bool Reduces(const std::string& start, const std::string& goal) {
  return Reaches(lambda::Rules(), start, goal, 20'000);
}

TEST(Lambda, ReducesUnderBinders) {
  EXPECT_TRUE(Reduces("(fn a (+ (call (fn b (+ (var b) (var b))) 3) 1))", "(fn a 7)"));
  EXPECT_TRUE(Reduces("(let p 2 (let q (+ (var p) 1) (+ (var q) (var p))))", "5"));
  EXPECT_TRUE(Reduces("(call (fn n (if (== (var n) 3) 10 20)) 4)", "20"));
}

TEST(Lambda, AnInnerBinderHidesAnOuter) {
  EXPECT_TRUE(Reduces("(let a 5 (fn a (var a)))", "(fn a (var a))"));
  EXPECT_FALSE(Reduces("(let a 5 (fn a (var a)))", "(fn ?x 5)"));
}

TEST(Lambda, AFreeNameIsNotCaptured) {
  const std::string start = "(call (fn a (fn b (+ (var a) (var b)))) (+ (var b) (var v1)))";
  EXPECT_TRUE(Reduces(start, "(fn v2 (+ (+ (var b) (var v1)) (var v2)))"));
  EXPECT_FALSE(Reduces(start, "(fn b ?body)"));
}

TEST(Lambda, AClosureKeepsItsScope) {
  const std::string start = "(let k 10 (let f (fn a (+ (var k) (var a))) (let k 20 (call (var f) 3))))";
  EXPECT_TRUE(Reduces(start, "13"));
  EXPECT_FALSE(Reduces(start, "23"));
}

TEST(Lambda, DropsATestThatChangesNothing) {
  EXPECT_TRUE(Reduces("(if (== (var n) 2) 5 (+ (var n) 3))", "(+ (var n) 3)"));
  EXPECT_FALSE(Reduces("(if (== (var n) 2) 6 (+ (var n) 3))", "(+ (var n) 3)"));
}

TEST(Lambda, ComposesFunctions) {
  const std::string twice = "(let twice (fn f (fn a (call (var f) (call (var f) (var a))))) ";
  const std::string step = "(fn b (+ (var b) 3))";
  EXPECT_TRUE(Reduces(twice + "(call (var twice) " + step + "))", "(fn ?x (+ (var ?x) 6))"));
  EXPECT_TRUE(Reduces(twice + "(call (var twice) (call (var twice) " + step + ")))", "(fn ?x (+ (var ?x) 12))"));
}

TEST(Lambda, UnrollsRecursion) {
  const std::string sum = "(rec sum (fn n (if (== (var n) 0) 0 (+ (var n) (call (var sum) (+ (var n) -1))))))";
  EXPECT_TRUE(Reduces("(call " + sum + " 3)", "6"));
}

}  // namespace
}  // namespace untwist::egraph
