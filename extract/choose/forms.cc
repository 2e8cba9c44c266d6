#include "extract/choose/forms.h"

#include <algorithm>
#include <climits>
#include <deque>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "extract/choose/rearrange.h"
#include "extract/target/limits.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;

// The nearest shapes arrive first, and one from far away rarely saves a Reshape. Some room is kept for the shapes
// of operators that the input lacks, which arrive last.
constexpr size_t kFormsFromInput = 6;
constexpr size_t kMostForms = 9;

// Shapes such as [1,197,1,192] and [1,1,197,192] can fill that room before [197,192] arrives, which is the one that a
// Gemm reads. So a shape with fewer axes than all others gets this much more.
constexpr size_t kRoomForLowestRank = 2;

// A wide operator takes shapes from this many ports at either end, since each form takes time for every port.
constexpr int kPortsAtEachEnd = 16;

absl::Span<const Dim> WithoutLeadingOnes(absl::Span<const Dim> shape) {
  while (!shape.empty() && shape.front() == 1) shape.remove_prefix(1);
  return shape;
}

// Whether the operator, given the operands of `spelling`, has the results that it claims.
bool ShapesAgree(const Operation& operation, const Spelling& spelling, int64_t opset) {
  Values values(spelling.operands.size());
  std::vector<const Value*> inputs;
  for (size_t i = 0; i < values.size(); ++i) {
    const Spelling::Operand& operand = spelling.operands[i];
    if (const auto* port = std::get_if<Spelling::Port>(&operand)) {
      values[i] = {operation.types[port->index], spelling.shapes[port->index]};
    } else if (const auto* list = std::get_if<std::vector<Dim>>(&operand)) {
      values[i] = {.type = DataType::kInt64, .shape = Shape{std::ssize(*list)}, .symbolic = *list};
    } else if (const auto* tensor = std::get_if<Tensor>(&operand)) {
      values[i] = Value::Of(*tensor);
    }
    inputs.push_back(std::holds_alternative<std::monostate>(operand) ? nullptr : &values[i]);
  }
  const absl::StatusOr<Values> results = operation.op->infer({spelling.node, opset, inputs});
  return results.ok() && results->front().shape == spelling.shapes[operation.operands];
}

// The ways to spell `operation`, which has a signature, with `shape` on `port`.
std::vector<Spelling> SpellingsWith(const Operation& operation, int port, const Shape& shape,
                                    const TensorEGraph& egraph) {
  Signature signature = *operation.signature;
  Axis unit;
  unit.sizes.assign(operation.ports(), 1);
  std::vector<Axes> groupings = Regroup(signature.axes, port, shape);
  if (signature.axes.empty()) groupings.emplace_back(shape.size(), unit);
  const auto too_deep = [&](const Shape& any) { return std::ssize(any) > egraph.analysis().max_rank(); };
  std::vector<Spelling> spellings;
  for (Axes& axes : groupings) {
    signature.axes = std::move(axes);
    for (Spelling& spelling : operation.op->spell(signature, egraph.opset())) {
      if (spelling.shapes[port] != shape || std::ranges::any_of(spelling.shapes, too_deep)) continue;
      spelling.node.outputs = operation.spelling.node.outputs;
      spellings.push_back(std::move(spelling));
    }
  }
  return spellings;
}

// Whether `spelling` costs more than was paid for `operation` when layouts were chosen. A MatMul does if its rows are
// cut into a stack of smaller products.
bool IsDearer(const Spelling& spelling, const Operation& operation, const CostModel& costs) {
  if (operation.name() != "MatMul") return false;
  Operation respelled = operation;
  respelled.spelling = spelling;
  const std::vector<bool> weights(operation.operands);
  return costs.OfOperation(respelled, weights) > costs.OfOperation(operation, weights);
}

class FormLister {
 public:
  FormLister(const Plan& plan, const PricedEGraph& priced, const Deadline& deadline)
      : plan_(plan),
        priced_(priced),
        origins_(priced.origins()),
        egraph_(priced.egraph()),
        deadline_(deadline),
        forms_(plan.steps.size()),
        shapes_(plan.buffers.size()),
        ends_(plan.buffers.size()) {}

  std::vector<std::vector<StepForm>> List() && {
    for (int step = 0; step < std::ssize(plan_.steps); ++step) {
      const std::vector<int> ports = PortsOf(step);
      for (int port = 0; port < std::ssize(ports); ++port) ends_[ports[port]].emplace_back(step, port);
      AddGivenForms(step);
    }
    for (size_t i = 0; i < plan_.roots.size(); ++i) {
      Learn(plan_.roots[i], origins_.source().values[origins_.source().roots[i]].shape);
    }
    Spread();
    room_ = kMostForms;
    for (int step = 0; step < std::ssize(plan_.steps); ++step) {
      if (!forms_[step].empty() || plan_.steps[step].term.kind == Kind::kConstant) continue;
      AddPlainForm(step);
      Spread();
    }
    for (int step = 0; step < std::ssize(plan_.steps); ++step) {
      if (plan_.steps[step].term.kind != Kind::kConstant) continue;
      for (const Shape& shape : shapes_[plan_.steps[step].results[0]]) forms_[step].push_back({{.shapes = {shape}}});
    }
    return std::move(forms_);
  }

 private:
  std::vector<int> PortsOf(int step) const {
    std::vector<int> ports =
        plan_.steps[step].term.kind == Kind::kSizes ? std::vector<int>() : plan_.steps[step].operands;
    ports.insert(ports.end(), plan_.steps[step].results.begin(), plan_.steps[step].results.end());
    return ports;
  }

  const Operation& OperationOf(int step) const { return egraph_.tables().operations[plan_.steps[step].term.index]; }

  void Learn(int buffer, const Shape& shape) {
    if (std::ranges::find(shapes_[buffer], shape) != shapes_[buffer].end()) return;
    shapes_[buffer].push_back(shape);
    if (!plan_.IsConstant(buffer) && shapes_[buffer].size() <= 2 * room_) news_.emplace_back(buffer, shape);
  }

  // A form that the target would rather not have is left out, unless the step `has_no_other`.
  void Add(int step, Spelling spelling, const Node* origin = nullptr, bool has_no_other = false) {
    std::vector<StepForm>& forms = forms_[step];
    const auto same = [&](const StepForm& form) { return form.spelling.shapes == spelling.shapes; };
    if (forms.size() >= room_ + extra_room_ || std::ranges::any_of(forms, same)) return;
    const std::vector<int> ports = PortsOf(step);
    const Target& target = priced_.target();
    std::vector<DataType> types;
    Hazards hazards;
    for (size_t port = 0; port < ports.size(); ++port) {
      const Plan::Buffer& buffer = plan_.buffers[ports[port]];
      if (target.HasLimits()) types.push_back(buffer.type);
      if (origin == nullptr && !has_no_other)
        hazards |= priced_.hazards().OfShape(buffer.eclass, spelling.shapes[port]);
    }
    if (const Plan::Step& own = plan_.steps[step];
        origin == nullptr && own.term.kind == Kind::kOperation && !own.results.empty()) {
      const Id result = plan_.buffers[ports.back()].eclass;
      hazards |= priced_.hazards().OfForm(
          {egraph_, OperationOf(step), own.children, result, origins_.ProducersOf(result)}, spelling);
    }
    if (!has_no_other && ((hazards & target.avoided).any() || BreachOf(target, spelling, types))) return;
    for (size_t port = 0; port < ports.size(); ++port) Learn(ports[port], spelling.shapes[port]);
    forms.push_back({std::move(spelling), origin, hazards});
  }

  void AddGivenForms(int index) {
    const Plan::Step& step = plan_.steps[index];
    const Id result = step.results.empty() ? egraph::kNoId : plan_.buffers[step.results[0]].eclass;
    const Tables& tables = egraph_.tables();
    if (step.term.kind == Kind::kInput) Add(index, {.shapes = {tables.inputs[step.term.index].shape}}, nullptr, true);
    if (step.term.kind == Kind::kSizes)
      Add(index, {.shapes = {{std::ssize(tables.sizes[step.term.index])}}}, nullptr, true);
    if (step.term.kind == Kind::kConstant) {
      for (const Source::Value* value : origins_.ValuesOf(result)) {
        if (std::ssize(value->shape) <= priced_.target().max_rank.value_or(INT_MAX))
          Learn(step.results[0], value->shape);
      }
    }
    if (step.term.kind == Kind::kOperation) {
      for (const Source::Use* use : origins_.UsesOf(step.term, step.children)) {
        if (use->form) Add(index, *use->form, use->node);
      }
    }
    if (step.term.kind != Kind::kView || result == egraph::kNoId) return;
    for (const Source::Rearrangement* node : origins_.RearrangementsInto(result)) {
      if (node->layout == step.layout && node->form) Add(index, *node->form, node->node);
    }
  }

  void AddPlainForm(int index) {
    const Plan::Step& step = plan_.steps[index];
    const bool is_view = step.term.kind == Kind::kView;
    Spelling plain =
        is_view ? *SpellTranspose(step.layout, step.layout.sizes()) : Trimmed(index, OperationOf(index).spelling, -1);
    if (priced_.target().avoided[kMergedBatch]) FitBatch(index, plain);
    if (!forms_[index].empty()) return;
    Add(index, plain);
    if (forms_[index].empty()) Add(index, std::move(plain), nullptr, true);
  }

  // Tries the shape of the result with the batch as an axis of its own: [N*20,3] as [N,20,3].
  void FitBatch(int index, const Spelling& plain) {
    const Plan::Step& step = plan_.steps[index];
    const std::optional<Dim> batch = priced_.hazards().BatchOf(plan_.buffers[step.results.back()].eclass);
    Shape shape = plain.shapes.back();
    const std::optional<Dim> rest = batch && !shape.empty() ? ExactDiv(shape[0], *batch) : std::nullopt;
    if (!rest) return;
    shape[0] = *batch;
    if (rest != 1) shape.insert(shape.begin() + 1, *rest);
    const int port = static_cast<int>(plain.shapes.size()) - 1;
    step.term.kind == Kind::kView ? FitView(index, port, shape) : FitOperation(index, port, shape);
  }

  void Spread() {
    for (; !news_.empty(); news_.pop_front()) {
      const int buffer = news_.front().first;
      const Shape& shape = news_.front().second;
      const bool is_late = deadline_.HasPassed();
      for (const auto& [step, port] : ends_[buffer]) {
        const auto has_more_axes = [&, port = port](const StepForm& form) {
          return form.spelling.shapes[port].size() > shape.size();
        };
        extra_room_ = std::ranges::all_of(forms_[step], has_more_axes) ? kRoomForLowestRank : 0;
        if (forms_[step].size() >= (is_late ? 1 : room_ + extra_room_)) continue;
        if (plan_.steps[step].term.kind == Kind::kView) FitView(step, port, shape);
        if (plan_.steps[step].term.kind == Kind::kOperation) FitOperation(step, port, shape);
      }
    }
  }

  void FitView(int index, int port, const Shape& shape) {
    const Plan::Step& step = plan_.steps[index];
    const Layout layout = port == 0 ? step.layout : step.layout.Inverse();
    bool fits = false;
    const auto add = [&](const std::optional<Spelling>& transpose) {
      if (transpose) Add(index, port == 0 ? *transpose : InverseTranspose(*transpose));
      fits |= transpose.has_value();
    };
    for (const Shape& other : std::vector(shapes_[port == 0 ? step.results[0] : step.operands[0]])) {
      add(SpellTranspose(layout, shape, &other));
    }
    if (!fits && std::ssize(shape) <= egraph_.analysis().max_rank()) add(SpellTranspose(layout, shape));
    if (port != 0 || fits) return;
    if (auto shuffle = SpellBlockShuffle(layout, plan_.buffers[step.operands[0]].type, shape, egraph_.opset())) {
      Add(index, *std::move(shuffle));
    }
  }

  void FitOperation(int step, int port, const Shape& shape) {
    const Operation& operation = OperationOf(step);
    if (!operation.signature || (port >= kPortsAtEachEnd && port < operation.ports() - kPortsAtEachEnd)) return;
    if (IsBroadcast(operation, port)) return FitBroadcast(step, port, shape);
    const auto has_shape = [&](const StepForm& form) {
      return form.origin == nullptr && form.spelling.shapes[port] == shape;
    };
    if (std::ranges::any_of(forms_[step], has_shape)) return;
    const auto [found, is_new] = fitted_.try_emplace({&operation, port, shape});
    if (is_new) {
      found->second = SpellingsWith(operation, port, shape, egraph_);
      std::erase_if(found->second,
                    [&](const Spelling& spelling) { return IsDearer(spelling, operation, priced_.costs()); });
    }
    for (const Spelling& spelling : found->second) Add(step, Trimmed(step, spelling, port));
  }

  // A form that reads [1,3,4,5] on a port that broadcasts can also read [3,4,5], if that shape turns up later.
  void FitBroadcast(int step, int port, const Shape& shape) {
    for (size_t form = 0, count = forms_[step].size(); form < count; ++form) {
      const Spelling& known = forms_[step][form].spelling;
      if (shape.size() >= known.shapes[port].size() || std::ranges::count(known.broadcasting, port) == 0 ||
          WithoutLeadingOnes(known.shapes[port]) != WithoutLeadingOnes(shape)) {
        continue;
      }
      Spelling spelling = known;
      spelling.shapes[port] = shape;
      if (ShapesAgree(OperationOf(step), spelling, egraph_.opset())) Add(step, std::move(spelling));
    }
  }

  // Whether the port is repeated along an axis, so that its shape says little of the others.
  static bool IsBroadcast(const Operation& operation, int port) {
    const std::vector<int>& broadcasting = operation.spelling.broadcasting;
    if (std::ranges::find(broadcasting, port) == broadcasting.end()) return false;
    const Axes& axes = operation.signature->axes;
    if (operation.name() == "MatMul") return false;
    return std::ranges::any_of(axes, [&](const Axis& axis) { return axis.sizes[port] == 1; });
  }

  // Takes the leading 1s from operands that broadcast, so that they are read as they are.
  Spelling Trimmed(int step, Spelling spelling, int driver) const {
    const Operation& operation = OperationOf(step);
    const std::vector<Shape> full = spelling.shapes;
    for (const int port : spelling.broadcasting) {
      const int buffer = plan_.steps[step].operands[port];
      if (port == driver || (!plan_.IsConstant(buffer) && !IsBroadcast(operation, port))) continue;
      const absl::Span<const Dim> core = WithoutLeadingOnes(full[port]);
      const auto known = std::ranges::find_if(shapes_[buffer], [&](const Shape& shape) {
        return shape.size() <= full[port].size() && WithoutLeadingOnes(shape) == core;
      });
      if (known != shapes_[buffer].end()) {
        spelling.shapes[port] = *known;
      } else if (plan_.IsConstant(buffer)) {
        spelling.shapes[port].assign(core.begin(), core.end());
      }
    }
    if (spelling.shapes != full && !ShapesAgree(operation, spelling, egraph_.opset())) spelling.shapes = full;
    return spelling;
  }

  const Plan& plan_;
  const PricedEGraph& priced_;
  const Origins& origins_;
  const TensorEGraph& egraph_;
  const Deadline& deadline_;
  size_t room_ = kFormsFromInput;
  size_t extra_room_ = 0;                               // For the shape that is spreading.
  std::vector<std::vector<StepForm>> forms_;            // By step.
  std::vector<std::vector<Shape>> shapes_;              // By buffer: those that some form or root has.
  std::vector<std::vector<std::pair<int, int>>> ends_;  // By buffer: each step and port that has it.
  std::deque<std::pair<int, Shape>> news_;              // Buffers with a shape that has yet to spread.
  absl::flat_hash_map<std::tuple<const Operation*, int, Shape>, std::vector<Spelling>> fitted_;
};

}  // namespace

std::vector<std::vector<StepForm>> ListForms(const Plan& plan, const PricedEGraph& priced, const Deadline& deadline) {
  return FormLister(plan, priced, deadline).List();
}

}  // namespace untwist::internal
