"""The workloads, written once for all engines. `math` has the rules and terms of egglog's micro-benchmark."""

import re
from dataclasses import dataclass

ARITIES = dict.fromkeys(["Add", "Sub", "Mul", "Div", "Pow", "D", "I"], 2) | dict.fromkeys(
    ["T", "Ln", "Sqrt", "Sin", "Cos"], 1
)
UNTIL_SATURATED = 1000


@dataclass(frozen=True)
class Workload:
    terms: list[str]
    rules: list[str]
    rounds: int
    nodes: int
    classes: int | None  # If it is known beforehand.

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.terms + self.rules)

    def egglog(self) -> str:
        variants = " ".join(f"({name}{' Math' * arity})" for name, arity in ARITIES.items())
        rules = [f"(rewrite {rule.replace(' => ', ' ')})" for rule in self.rules]
        text = "\n".join(self.terms + rules)
        text = re.sub(r"(?<= )[a-z]\w*", r'(Name "\g<0>")', text)
        text = re.sub(r"(?<= )-?\d+", r"(Number \g<0>)", text)
        return f"(datatype Math {variants} (Number i64) (Name String))\n{text}\n"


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

WORKLOADS = {
    "sum": Workload([nested("Add", 11)], commutative_and_associative("Add"), UNTIL_SATURATED, 173_063, 2_047),
    "chain": Workload([nested("Mul", 64)], REGROUP, UNTIL_SATURATED, 43_744, 2_080),
    "transposed": Workload([f"(T {nested('Mul', 64)})"], REGROUP + TRANSPOSE, UNTIL_SATURATED, 89_504, 4_160),
    "math": Workload(MATH_TERMS, MATH_RULES, 11, 1_047_896, None),
}
