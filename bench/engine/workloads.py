"""The workloads, written once for all engines. `math` has the rules and terms of egglog's micro-benchmark."""

import re
from dataclasses import dataclass

ARITIES = dict.fromkeys(["Add", "Sub", "Mul", "Div", "Pow", "D", "I"], 2) | dict.fromkeys(
    ["T", "Ln", "Sqrt", "Sin", "Cos"], 1
)
UNTIL_SATURATED = 1000
EGGLOG_FOLDING = """(rewrite (Add (Number a) (Number b)) (Number (+ a b)))
(rewrite (Mul (Number a) (Number b)) (Number (* a b)))
"""


@dataclass(frozen=True)
class Workload:
    terms: list[str]
    rules: list[str]
    rounds: int
    nodes: int
    classes: int | None  # If it is known beforehand.
    cost: int = 0  # If not 0, constants fold, and the smallest form of the one term is extracted and has this size.

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.terms + self.rules)

    def egglog(self) -> str:
        variants = " ".join(f"({name}{' Math' * arity})" for name, arity in ARITIES.items())
        text = "\n".join(self.terms + [egglog_rule(rule) for rule in self.rules])
        text = re.sub(r"(?<= )[a-z]\w*", r'(Name "\g<0>")', text)
        text = re.sub(r"(?<= )-?\d+", r"(Number \g<0>)", text)
        # The value inside a leaf costs 1 already.
        leaves = "(Number i64 :cost 0) (Name String :cost 0)"
        return f"(datatype Math {variants} {leaves})\n{text}\n{EGGLOG_FOLDING if self.cost else ''}"


def egglog_rule(rule: str) -> str:
    """`if ?c` asks for a constant. egglog is quickest at that, and at folding, when it matches the number itself."""
    equation, _, constants = rule.partition(" if ")
    for variable in constants.split():
        equation = equation.replace(variable, f"(Number {variable})")
    return f"(rewrite {equation.replace(' => ', ' ')})"


def nested(op: str, leaves: int) -> str:
    return "".join(f"({op} x{i} " for i in range(1, leaves)) + "x0" + ")" * (leaves - 1)


def both_ways(left: str, right: str) -> list[str]:
    return [f"{left} => {right}", f"{right} => {left}"]


def commutative_and_associative(op: str) -> list[str]:
    return [f"({op} ?a ?b) => ({op} ?b ?a)", f"({op} ?a ({op} ?b ?c)) => ({op} ({op} ?a ?b) ?c)"]


REGROUP = both_ways("(Mul ?a (Mul ?b ?c))", "(Mul (Mul ?a ?b) ?c)")
TRANSPOSE = ["(T (T ?a)) => ?a", *both_ways("(T (Mul ?a ?b))", "(Mul (T ?b) (T ?a))")]
MATH_TERMS = [
    "(I (Ln x) x)",
    "(I (Add x (Cos x)) x)",
    "(I (Mul (Cos x) x) x)",
    "(D x (Add 1 (Mul 2 x)))",
    "(D x (Sub (Pow x 3) (Mul 7 (Pow x 2))))",
    "(Add (Mul y (Add x y)) (Sub (Add x 2) (Add x x)))",
    "(Div 1 (Sub (Div (Add 1 (Sqrt five)) 2) (Div (Sub 1 (Sqrt five)) 2)))",
]
MATH_RULES = [
    *commutative_and_associative("Add"),
    *commutative_and_associative("Mul"),
    "(Sub ?a ?b) => (Add ?a (Mul -1 ?b))",
    "(Add ?a 0) => ?a",
    "(Mul ?a 0) => 0",
    "(Mul ?a 1) => ?a",
    "(Sub ?a ?a) => 0",
    *both_ways("(Mul ?a (Add ?b ?c))", "(Add (Mul ?a ?b) (Mul ?a ?c))"),
    "(Mul (Pow ?a ?b) (Pow ?a ?c)) => (Pow ?a (Add ?b ?c))",
    "(Pow ?a 1) => ?a",
    "(Pow ?a 2) => (Mul ?a ?a)",
    "(D ?x (Add ?a ?b)) => (Add (D ?x ?a) (D ?x ?b))",
    "(D ?x (Mul ?a ?b)) => (Add (Mul ?a (D ?x ?b)) (Mul ?b (D ?x ?a)))",
    "(D ?x (Sin ?x)) => (Cos ?x)",
    "(D ?x (Cos ?x)) => (Mul -1 (Sin ?x))",
    "(I 1 ?x) => ?x",
    "(I (Cos ?x) ?x) => (Sin ?x)",
    "(I (Sin ?x) ?x) => (Mul -1 (Cos ?x))",
    "(I (Add ?f ?g) ?x) => (Add (I ?f ?x) (I ?g ?x))",
    "(I (Sub ?f ?g) ?x) => (Sub (I ?f ?x) (I ?g ?x))",
    "(I (Mul ?a ?b) ?x) => (Sub (Mul ?a (I ?b ?x)) (I (Mul (D ?x ?a) (I ?b ?x)) ?x))",
]
# The offset of an element in a tiled buffer. All its numbers are above 1, so that the rules reach a fixpoint.
OFFSET = (
    "(Add (Mul 4 (Add (Mul 3 (Add i 2)) (Add j (Mul 2 k))))"
    " (Add (Mul 5 (Add (Mul 2 j) 7)) (Add (Mul 6 (Add i n)) (Add (Mul 3 k) (Add n 9)))))"
)
LINEAR_RULES = [
    *commutative_and_associative("Add"),
    "(Mul ?c (Add ?a ?b)) => (Add (Mul ?c ?a) (Mul ?c ?b)) if ?c",
    "(Mul ?c (Mul ?d ?a)) => (Mul (Mul ?c ?d) ?a) if ?c ?d",
    "(Add (Mul ?c ?a) (Mul ?d ?a)) => (Mul (Add ?c ?d) ?a) if ?c ?d",
]

WORKLOADS = {
    "sum": Workload([nested("Add", 11)], commutative_and_associative("Add"), UNTIL_SATURATED, 173_063, 2_047),
    "chain": Workload([nested("Mul", 64)], REGROUP, UNTIL_SATURATED, 43_744, 2_080),
    "transposed": Workload([f"(T {nested('Mul', 64)})"], REGROUP + TRANSPOSE, UNTIL_SATURATED, 89_504, 4_160),
    "math": Workload(MATH_TERMS, MATH_RULES, 11, 1_047_896, None),
    "linear": Workload([OFFSET], LINEAR_RULES, UNTIL_SATURATED, 173_175, 2_079, cost=19),
}
