"""The tables of schemas say what onnx and ONNX Runtime do. ir/ops/schema_rows.h explains their notation."""

import re

import numpy as np
import onnx
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

OPSETS = range(1, onnx.defs.onnx_opset_version() + 1)


def read_rows(path, table):
    """The fields after the first of each row, by operator, each as a list of entries."""
    text = path.read_text().split(f"{table}[] = {{")[1].split("\n};")[0]
    rows = {}
    for row in re.findall(r"\{(.*?)\}", re.sub(r'"\s+"', "", text), re.DOTALL):
        names, *fields = [field.split() for field in re.findall(r'"(.*?)"', row)] + [[], []]
        rows |= dict.fromkeys(names, fields[:3])
    return rows


def parse_default(text, kind):
    # Defaults that depend on the rank are only in the specification's prose.
    if not text or text.endswith("..."):
        return None
    parse = {"float": lambda item: float(np.float32(item)), "int": int, "string": str.encode}[kind.removesuffix("s")]
    return [parse(item) for item in text.split(",")] if kind.endswith("s") else parse(text)


def ours(row, opset):
    arities, entries, _ = row
    arity = [entry.split(":", 1)[1] for entry in arities if int(entry.split(":")[0]) <= opset]
    if not arity or not arity[-1]:
        return None
    attributes = {}
    for entry in entries:
        versions, _, default = entry.partition("=")
        name, kind, first, last = (*versions.split(":"), "", "")[:4]
        if int(first or 0) <= opset <= int(last or opset):
            attributes[name] = kind, parse_default(default, kind)
    return arity[-1], attributes


def theirs(schema):
    def pattern(parameters):
        marks = {"Single": "x", "Optional": "?"}
        return "".join(marks.get(each.option.name) or "x" * getattr(each, "min_arity", 1) + "*" for each in parameters)

    def describe(attribute):
        default = onnx.AttributeProto.FromString(attribute._default_value)
        kind = attribute.type.name.lower().removesuffix("_proto")
        return kind, onnx.helper.get_attribute_value(default) if default.type else None

    attributes = {name: describe(attribute) for name, attribute in schema.attributes.items()}
    return f"{pattern(schema.inputs)}:{pattern(schema.outputs)}", attributes


def standard(name, opset):
    if not onnx.defs.has(name, opset) or (
        onnx.defs.get_schema(name).deprecated and onnx.defs.get_schema(name, opset).deprecated
    ):
        return None
    arity, attributes = theirs(onnx.defs.get_schema(name, opset))
    # Exporters leave out these inputs before opset 13 too, and runtimes accept that.
    return "x???:x" if name == "Resize" and opset >= 11 else arity, attributes


def test_standard_schemas_are_those_of_onnx(root):
    assert f"kNewestOpset = {OPSETS[-1]};" in (root / "ir/ops/op.h").read_text()
    rows = read_rows(root / "ir/ops/standard_schemas.cc", "kStandardRows")
    assert rows.keys() == {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    for name, row in rows.items():
        for opset in OPSETS:
            assert ours(row, opset) == standard(name, opset), (name, opset)


def test_operands_are_inputs_from_the_opset_given(root):
    aliases = {("Pad", "value"): "constant_value", ("ConstantOfShape", "shape"): "input"}
    for name, (_, _, operands) in read_rows(root / "ir/ops/standard_schemas.cc", "kStandardRows").items():
        for operand in operands:
            attribute, _, position, first = operand.split(":")
            wanted = aliases.get((name, attribute), attribute)

            def inputs(opset, name=name):
                return [each.name.lower() for each in onnx.defs.get_schema(name, opset).inputs]

            assert inputs(int(first))[int(position)] == wanted, (name, operand)
            if int(first) > 7 and onnx.defs.has(name, int(first) - 1):
                assert inputs(int(first) - 1)[int(position) :][:1] != [wanted], (name, operand)


def types_by_port(name, opset):
    schema = onnx.defs.get_schema(name, opset)
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    names = {"tensor(float)": "float32", "tensor(double)": "float64"}
    return {
        port: (
            each.type_str,
            {names.get(t, t[7:-1]) for t in allowed.get(each.type_str, [each.type_str]) if t[:6] == "tensor"},
        )
        for port, each in [*zip("0123456789", schema.inputs, strict=False), ("y", schema.outputs[0])]
    }


def test_types_by_opset_are_those_of_onnx(root):
    text = " ".join((root / "ir/opsets/types.cc").read_text().replace('"\n     "', "").split())
    groups = dict(re.findall(r"constexpr uint32_t (k\w+) = Types\(\{(.*?)\}\)", text))

    def types(expression):
        spelled = re.sub(r"k\w+", lambda name: groups.get(name[0], name[0]), expression)
        return {name.lower() for name in re.findall(r"\bk(\w+)", spelled)}

    def listed(table):
        rows = re.findall(r'\{"(.*?)", (\d+), "(\w+)", (.*?)\},', text.split(f"{table}[] = {{")[1].split("};")[0])
        return {(op, int(v), p, t) for ops, v, ports, e in rows for op in ops.split() for p in ports for t in types(e)}

    gained, lost = set(), set()
    first = {t: opset for opset in reversed(OPSETS[5:]) for t in types_by_port("Cast", opset)["0"][1]}
    first["string"] = 0
    for name in {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}:
        for opset in range(8, OPSETS.stop):
            # Their ports moved, or are no tensors.
            if (
                not onnx.defs.has(name, opset - 1)
                or (name, opset) in {("Scan", 9), ("Resize", 11)}
                or "Optional" in name
            ):
                continue
            old, new = types_by_port(name, opset - 1), types_by_port(name, opset)
            for port in {(old[p][0], new[p][0]): p for p in reversed(new) if p in old}.values():
                gained |= {(name, opset, port, t) for t in new[port][1] - old[port][1] if first.get(t, 0) < opset}
                lost |= {(name, opset, port, t) for t in old[port][1] - new[port][1]}
    assert listed("kGainedTypes") == gained
    assert listed("kLostTypes") == lost


def test_vendor_schemas_are_those_of_onnx_runtime(root):
    schemas = {
        (schema.domain, schema.name): schema for schema in get_all_operator_schema() if schema.since_version == 1
    }
    for domain, table in ("com.microsoft", "kMicrosoftRows"), ("", "kUnofficialRows"):
        rows = read_rows(root / "ir/ops/vendor/schemas.cc", table)
        assert rows
        for name, row in rows.items():
            assert ours(row, 1) == theirs(schemas[domain, name]), name
