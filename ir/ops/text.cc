// Operators on strings and tokens. Letters and spaces are known only in ASCII.
#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

using Strings = std::vector<std::string>;

// The elements of input 0, if it is a constant of printable ASCII and has some.
std::optional<Strings> PlainStrings(const Call& call) {
  const std::optional<Tensor>& tensor = call.inputs[0]->tensor;
  const auto is_plain = [](const std::string& text) { return std::ranges::all_of(text, absl::ascii_isprint); };
  if (!tensor || tensor->type() != DataType::kString || tensor->size() == 0) return std::nullopt;
  return std::ranges::all_of(tensor->strings(), is_plain) ? std::optional(tensor->strings()) : std::nullopt;
}

absl::StatusOr<Values> InferRegexFullMatch(const Call& call) {
  return Values{{DataType::kBool, call.inputs[0]->shape}};
}

absl::StatusOr<Values> InferStringConcat(const Call& call) {
  ASSIGN_OR_RETURN(Value output, BroadcastInputs(call, DataType::kString));
  return Values{std::move(output)};
}

absl::StatusOr<Tensors> EvaluateStringConcat(const Call& call, const Values& outputs) {
  if (call.inputs[0]->type != DataType::kString || call.inputs[1]->type != DataType::kString)
    return Invalid("an input holds no strings");
  const Ints dims = StaticDims(outputs[0]);
  Strings joined = BroadcastTo(TensorAt(call, 0), dims).strings();
  const Tensor tails = BroadcastTo(TensorAt(call, 1), dims);
  // A chain of these doubles the length at each step.
  constexpr size_t kLongest = 1 << 12;
  for (size_t i = 0; i < joined.size(); ++i) {
    if ((joined[i] += tails.strings()[i]).size() > kLongest) return Unsupported("the result is too large");
  }
  return Tensors{Tensor::FromStrings(dims, std::move(joined))};
}

// The shape of input 0, with `size` along its last axis.
std::optional<Shape> EndingIn(const Call& call, const Dim& size) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (!shape || shape->empty()) return std::nullopt;
  shape->back() = size;
  return shape;
}

std::optional<Strings> NormalizedWords(const Call& call) {
  std::optional<Strings> words = PlainStrings(call);
  const auto action = call.node.GetOr<std::string>("case_change_action", "NONE");
  const auto locale = call.node.GetOr<std::string>("locale", "");
  if (!words || (!locale.empty() && !locale.starts_with("en")) || call.inputs[0]->shape->empty() ||
      call.inputs[0]->shape->back() != std::ssize(*words) ||
      (action != "NONE" && action != "LOWER" && action != "UPPER")) {
    return std::nullopt;
  }
  const bool is_sensitive = call.node.GetOr<int64_t>("is_case_sensitive", 0) != 0;
  for (const std::string& stop : call.node.GetOr("stopwords", Strings())) {
    std::erase_if(*words, [&](const std::string& word) {
      return is_sensitive ? word == stop : absl::EqualsIgnoreCase(word, stop);
    });
  }
  for (std::string& word : *words) {
    if (action == "LOWER") absl::AsciiStrToLower(&word);
    if (action == "UPPER") absl::AsciiStrToUpper(&word);
  }
  if (words->empty()) words->emplace_back();
  return words;
}

absl::StatusOr<Values> InferStringNormalizer(const Call& call) {
  const std::optional<Strings> words = NormalizedWords(call);
  return Values{{DataType::kString, EndingIn(call, words ? Dim(std::ssize(*words)) : Dim::Unknown())}};
}

absl::StatusOr<Tensors> EvaluateStringNormalizer(const Call& call, const Values& outputs) {
  return Tensors{Tensor::FromStrings(StaticDims(outputs[0]), *NormalizedWords(call))};
}

// The parts of each element. Nothing where runtimes differ: on an empty string, and on a limit without a delimiter.
std::optional<std::vector<Strings>> SplitParts(const Call& call) {
  const std::optional<Strings> texts = PlainStrings(call);
  const auto delimiter = call.node.GetOr<std::string>("delimiter", "");
  const auto most = call.node.GetOr<int64_t>("maxsplit", Dim::kLargestSymbol);
  if (!texts || std::ranges::count(*texts, "") > 0 || most < 0 || most > Dim::kLargestSymbol ||
      (delimiter.empty() && call.node.Find("maxsplit") != nullptr)) {
    return std::nullopt;
  }
  std::vector<Strings> parts;
  for (const std::string& text : *texts) {
    parts.push_back(delimiter.empty()
                        ? Strings(absl::StrSplit(text, ' ', absl::SkipEmpty()))
                        : Strings(absl::StrSplit(text, absl::MaxSplits(delimiter, static_cast<int>(most)))));
  }
  return parts;
}

absl::StatusOr<Values> InferStringSplit(const Call& call) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  const std::optional<std::vector<Strings>> parts = SplitParts(call);
  if (shape) shape->push_back(parts ? Dim(std::ssize(std::ranges::max(*parts, {}, &Strings::size))) : Dim::Unknown());
  return Listed<Value>(call.node, {{DataType::kString, shape}, {DataType::kInt64, call.inputs[0]->shape}});
}

absl::StatusOr<Tensors> EvaluateStringSplit(const Call& call, const Values& outputs) {
  const Ints dims = StaticDims(outputs[0]);
  std::vector<Strings> rows = *SplitParts(call);
  Strings all;
  Ints counts;
  for (Strings& parts : rows) {
    counts.push_back(std::ssize(parts));
    parts.resize(dims.back());
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return Listed<Tensor>(call.node, {Tensor::FromStrings(dims, std::move(all)),
                                    Tensor::FromInts(counts).Reshaped(TensorAt(call, 0).dims())});
}

absl::StatusOr<Values> InferTfIdfVectorizer(const Call& call) {
  const Ints indices = call.node.GetOr("ngram_indexes", Ints{});
  if (indices.empty()) return Invalid("attribute \"ngram_indexes\" is missing");
  return Values{{DataType::kFloat32, EndingIn(call, Dim(std::ranges::max(indices)) + 1)}};
}

// How often each n-gram of `pool` occurs in each of the `rows` of `tokens`, as a matrix of `width` columns.
template <typename T>
absl::StatusOr<std::vector<double>> CountGrams(const Node& node, const std::vector<T>& pool,
                                               const std::vector<T>& tokens, int64_t rows, int64_t width) {
  const Ints columns = node.GetOr("ngram_indexes", Ints());
  Ints starts = node.GetOr("ngram_counts", Ints());
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::ranges::is_sorted(starts) || std::ranges::min(columns) < 0) return Invalid("no pool");
  std::map<std::vector<T>, int64_t> grams;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    for (int64_t first = starts[n - 1]; first + n <= starts[n]; first += n) {
      if (grams.size() == columns.size() ||
          !grams.try_emplace({pool.begin() + first, pool.begin() + first + n}, columns[grams.size()]).second) {
        return Invalid("an n-gram has no index, or two");
      }
    }
  }
  const int64_t length = std::ssize(tokens) / rows;
  const int64_t longest = std::min(node.GetOr<int64_t>("max_gram_length", 0), std::ssize(starts) - 1);
  const int64_t most_skips = std::min(node.GetOr<int64_t>("max_skip_count", 0), length);
  std::vector<double> counts(rows * width);
  for (int64_t first = 0; first < std::ssize(tokens); ++first) {
    for (int64_t step = 1; step <= most_skips + 1; ++step) {
      std::vector<T> gram;
      for (int64_t n = 1; n <= longest && first % length + (n - 1) * step < length; ++n) {
        gram.push_back(tokens[first + (n - 1) * step]);
        const auto found = grams.find(gram);
        if (found != grams.end() && n >= node.GetOr<int64_t>("min_gram_length", 0) && (n > 1 || step == 1))
          ++counts[first / length * width + found->second];
      }
    }
  }
  return counts;
}

absl::StatusOr<Tensors> EvaluateTfIdfVectorizer(const Call& call, const Values& outputs) {
  const Node& node = call.node;
  const Tensor& x = TensorAt(call, 0);
  const Ints dims = StaticDims(outputs[0]);
  const auto mode = node.GetOr<std::string>("mode", "");
  const auto weights = node.GetOr("weights", std::vector<float>(dims.back(), 1));
  // Runtimes differ on whether a weight belongs to an n-gram or to a column.
  const bool is_in_order = node.Find("weights") == nullptr || node.GetOr("ngram_indexes", Ints()) == Iota(dims.back());
  if (x.size() == 0 || (x.type() != DataType::kString && !IsInteger(x.type())) || std::ssize(weights) != dims.back() ||
      !is_in_order || (mode != "TF" && mode != "IDF" && mode != "TFIDF")) {
    return UndefinedResult();
  }
  const int64_t rows = x.size() / x.dims().back();
  ASSIGN_OR_RETURN(std::vector<double> counts,
                   IsInteger(x.type())
                       ? CountGrams(node, node.GetOr("pool_int64s", Ints()), x.To<int64_t>(), rows, dims.back())
                       : CountGrams(node, node.GetOr("pool_strings", Strings()), x.strings(), rows, dims.back()));
  for (size_t i = 0; mode != "TF" && i < counts.size(); ++i)
    counts[i] = (mode == "IDF" ? std::min(counts[i], 1.0) : counts[i]) * weights[i % weights.size()];
  return Tensors{Tensor::From(DataType::kFloat32, dims, counts)};
}

constexpr Op kTextOps[] = {
    {"RegexFullMatch", InferRegexFullMatch},
    {"StringConcat", InferStringConcat, EvaluateStringConcat},
    {"StringNormalizer", InferStringNormalizer, EvaluateStringNormalizer},
    {"StringSplit", InferStringSplit, EvaluateStringSplit},
    {"TfIdfVectorizer", InferTfIdfVectorizer, EvaluateTfIdfVectorizer},
};

}  // namespace

absl::Span<const Op> TextOps() { return kTextOps; }

}  // namespace untwist::internal
