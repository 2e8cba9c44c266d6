#include "bench/passes/pipelines.h"

#include "bench/passes/greedy/passes.h"

namespace untwist::internal {
namespace {

using Others = Passage::Others;

void GlowSink(Draft& draft) {
  SinkTransposes(draft, {{"elementwise", "Concat", "Pad", "Slice", "Tile"}, Others::kConstants});
}

void GlowHoist(Draft& draft) { HoistTransposes(draft, {"Tile"}); }

void GlowSinkReshapes(Draft& draft) { SinkReshapes(draft, {{"elementwise"}, Others::kScalars}); }

// Glow before it sank again after folding constants, and before it sank reshapes.
Pipeline GlowEarlier() {
  return {"glow-earlier",
          {{{DropNoOps, GlowSink, TurnTransposesIntoReshapes, SimplifyArithmetic, MergeReshapes,
             FoldTransposedConstants, MergeDuplicates, MergeTransposesIntoWeights, MergeReshapes, FoldConstants,
             MergeReshapes, MergeDuplicates, GlowHoist, MergeReshapes},
            5}}};
}

// Glow of 2024.
Pipeline Glow() {
  return {"glow",
          {{{DropNoOps, GlowSink, TurnTransposesIntoReshapes, SimplifyArithmetic, MergeReshapes,
             FoldTransposedConstants, MergeDuplicates, MergeTransposesIntoWeights, MergeReshapes, FoldConstants,
             MergeReshapes, GlowSink, MergeDuplicates, GlowHoist, GlowSinkReshapes, MergeReshapes},
            5}}};
}

void XlaAbsorbIntoReductions(Draft& draft) { SinkTransposes(draft, {{"reduction"}}); }

void XlaMoveReshapes(Draft& draft) {
  const Passage passage = {{"elementwise"}, Others::kLoneDraws, true};
  SinkTransposes(draft, passage);
  SinkReshapes(draft, passage);
}

// XLA's CPU pipeline of about 2023.
Pipeline Xla() {
  return {"xla",
          {{{DropNoOps, MergeTransposes, MergeReshapes, CancelChains, TurnTransposesIntoReshapes, SwapMatMulOperands,
             XlaAbsorbIntoReductions, SimplifyArithmetic, XlaMoveReshapes, FoldConstants},
            25},
           {{FoldTransposesIntoGemm, MergeDuplicates}}}};
}

// Relay of 2021. It merges neighbours, and moves nothing.
Pipeline Tvm() {
  return {"tvm",
          {{{MergeDuplicates, MergeTransposes, MergeChains, MergeReshapes, FoldConstants, SimplifyArithmetic,
             FoldScalesIntoConv, FoldConstants}}}};
}

void NncSink(Draft& draft) { SinkTransposes(draft, {{"Relu", "Concat"}, Others::kAlike}); }

Pipeline Nnc() {
  return {"nnc", {{{MergeTransposes, NncSink, SinkRelus, SimplifyArithmetic, FoldTransposedConstants}}}};
}

std::vector<absl::string_view> OpenVinoOperators() {
  return {"elementwise", "reduction", "Concat", "Split",  "Pad",    "Squeeze",
          "Unsqueeze",   "Resize",    "Slice",  "Gather", "CumSum", "Tile"};
}

void OpenVinoForward(Draft& draft) { SinkTransposes(draft, {OpenVinoOperators(), Others::kAnything}); }

void OpenVinoBackward(Draft& draft) { HoistTransposes(draft, OpenVinoOperators()); }

// It sweeps transposes forward and then backward.
Pipeline OpenVino() {
  return {"openvino",
          {{{OpenVinoForward, FoldConstants, OpenVinoBackward, FoldConstants, TurnTransposesIntoReshapes, MergeReshapes,
             SimplifyArithmetic}}}};
}

}  // namespace

const std::vector<Pipeline>& Pipelines() {
  static const auto* const kPipelines = new std::vector{GlowEarlier(), Glow(), Xla(), Tvm(), Nnc(), OpenVino()};
  return *kPipelines;
}

void Prepare(Draft& draft) {
  DropNoOps(draft);
  FoldShapes(draft);
  MergeDuplicates(draft);
}

void RunPipeline(const Pipeline& pipeline, Draft& draft) {
  for (const Pipeline::Stage& stage : pipeline.stages) {
    for (int round = 0; round < stage.rounds; ++round) {
      const int64_t changes = draft.changes();
      for (const Pass pass : stage.passes) pass(draft);
      if (draft.changes() == changes) break;
    }
  }
}

Model Finish(Draft draft) {
  FoldConstants(draft);
  DropNoOps(draft);
  MergeDuplicates(draft);
  return draft.ToModel();
}

}  // namespace untwist::internal
