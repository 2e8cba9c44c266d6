// A quantized unit is a node between a DequantizeLinear and a QuantizeLinear, which a runtime runs on the integers.
//
// Where a node that only moves or selects elements lacks the QuantizeLinear, ONNX Runtime adds one, and a
// DequantizeLinear after it. From opset 21 it writes the type into the new node's `output_dtype`. Version 1.32 then
// turns int8 pairs into uint8 ones, forgets that attribute, and refuses the graph. So we add the pair ourselves:
//
//   d = DequantizeLinear(q, s, z); t = Transpose(d);  p = QuantizeLinear(t, s, z); e = DequantizeLinear(p, s, z)
#pragma once

#include <vector>

#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// Whether `node` is a DequantizeLinear after which a unit must not be left open, and a pair changes no value.
bool OpensUnits(const Node& node, const Inference& inference, int64_t opset);

// What the pair after a node with this result costs.
double PriceOfPair(DataType type, const Dim& elements, const CostModel& costs);

// A node that lacks its pair.
struct OpenUnit {
  int node;
  const Node* dequantize;
};
std::vector<OpenUnit> FindOpenUnits(const Model& model, const Inference& inference);

// `model` with a pair after each such node.
Model WithClosedUnits(const Model& model, const Inference& inference);

}  // namespace untwist::internal
