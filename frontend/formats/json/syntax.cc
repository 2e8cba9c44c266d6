#include "frontend/formats/json/syntax.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "frontend/formats/storage/input.h"
#include "ir/graph.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// What follows the first `separator` in `text`, or all of it.
absl::string_view After(absl::string_view text, absl::string_view separator) {
  const size_t found = text.find(separator);
  return found == absl::string_view::npos ? text : text.substr(found + separator.size());
}

// The place of the last character of `start`, counted in characters.
std::string PlaceAfter(absl::string_view start) {
  absl::ConsumePrefix(&start, "\xef\xbb\xbf");
  start.remove_suffix(start.empty() ? 0 : 1);
  const absl::string_view line = start.substr(start.rfind('\n') + 1);
  const auto column = std::count_if(line.begin(), line.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
  return absl::StrCat("line ", std::count(start.begin(), start.end(), '\n') + 1, ", column ", column + 1);
}

// Receives nlohmann's SAX events.
class TreeBuilder {
 public:
  explicit TreeBuilder(absl::string_view text) : text_(text) {}

  bool null() { return Add({}); }
  bool boolean(bool value) { return Add({value}); }
  bool number_integer(int64_t value) { return Add({value}); }
  bool number_unsigned(uint64_t value) { return Add({value}); }
  bool number_float(double value, const std::string& /*text*/) { return Add({value}); }
  bool string(std::string& value) { return Add({std::move(value)}); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return Open({Json::Object()}); }
  bool start_array(size_t /*size*/) { return Open({Json::List()}); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }

  bool key(std::string& name) {
    std::get<Json::Object>(open_.back().value).push_back({std::move(name)});
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& error) {
    // The library's own place is left out, and so is its quote of the input, which may be binary.
    const absl::string_view message = error.what();
    const absl::string_view cause = After(After(message.substr(0, message.find("; last read")), "] "), " - ");
    const absl::string_view rest = text_.substr(std::min(position - 1, text_.size()));
    const bool is_bare_float = absl::StartsWith(rest, "NaN") || absl::StartsWith(rest, "Infinity");
    result_ = Invalid(PlaceAfter(text_.substr(0, position)),
                      ": this is not valid JSON: ", is_bare_float ? "NaN and Infinity must be in quotes" : cause);
    return false;
  }

  absl::StatusOr<Json> Finish() && { return std::move(result_); }

 private:
  absl::string_view KeyOfOpenList() const {
    const Json::Object* object = open_.size() > 1 ? open_.end()[-2].As<Json::Object>() : nullptr;
    return object != nullptr ? object->back().key : absl::string_view();
  }

  bool Add(Json json) {
    if (open_.empty()) {
      result_ = std::move(json);
    } else if (auto* list = std::get_if<Json::List>(&open_.back().value)) {
      list->push_back(std::move(json));
      // The tree of a graph past the limit might not fit in memory.
      if (list->size() > kMostNodes && KeyOfOpenList() == "nodes") {
        result_ = CheckNodeCount(list->size());
        return false;
      }
    } else {
      std::get<Json::Object>(open_.back().value).back().value = std::move(json);
    }
    return true;
  }

  bool Open(Json json) {
    open_.push_back(std::move(json));
    if (open_.size() <= kDeepestJson) return true;
    result_ = Unsupported("lists and objects nest more than ", kDeepestJson, " deep");
    return false;
  }

  bool Close() {
    Json json = std::move(open_.back());
    open_.pop_back();
    return Add(std::move(json));
  }

  absl::string_view text_;
  std::vector<Json> open_;
  absl::StatusOr<Json> result_;
};

}  // namespace

const Json* Json::Find(absl::string_view key) const {
  if (As<Object>() == nullptr) return nullptr;
  for (const Member& member : *As<Object>()) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

std::string Json::Describe() const {
  if (const auto* truth = As<bool>()) return *truth ? "true" : "false";
  if (const auto* number = As<int64_t>()) return absl::StrCat(*number);
  if (const auto* number = As<uint64_t>()) return absl::StrCat(*number);
  if (const auto* number = As<double>()) return nlohmann::json(*number).dump();
  if (const auto* text = As<std::string>()) return "the string " + Quoted(*text);
  return is_null() ? "null" : As<List>() != nullptr ? "a list" : "an object";
}

absl::StatusOr<Json> ParseJson(absl::string_view text) {
  // The parser would take it for the end of the file.
  if (const size_t zero = text.find('\0'); zero != absl::string_view::npos) {
    return Invalid(PlaceAfter(text.substr(0, zero + 1)), ": a zero byte; JSON must be UTF-8, not UTF-16 or binary");
  }
  TreeBuilder builder(text);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return std::move(builder).Finish();
}

std::optional<std::string> StringLiteral(absl::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) return absl::StrCat("\"", text, "\"");
  using Handler = nlohmann::json::error_handler_t;
  const nlohmann::json json = std::string(text);
  std::string literal = json.dump(-1, ' ', false, Handler::ignore);
  if (literal != json.dump(-1, ' ', false, Handler::replace)) return std::nullopt;
  return literal;
}

}  // namespace untwist::internal
