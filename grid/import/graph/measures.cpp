#include "grid/import/graph/measures.h"

#include <map>
#include <regex>

#include "core/errors.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/import/sketch.h"

namespace vgrid::importer {
namespace {

/// Longer text is no quantity, and std::regex recurses on each letter.
constexpr std::size_t kLongestMeasure = 200;

/// With the units that Shadow lets one spell out made short.
std::string abbreviated(std::string_view written) {
  static const std::vector<std::pair<std::string, std::string>> words{
      {"nano", "n"},      {"micro", "u"},    {"milli", "m"}, {"seconds", "s"}, {"second", "s"},
      {"secs", "s"},      {"kilo", "k"},     {"mega", "M"},  {"giga", "G"},    {"tera", "T"},
      {"kibi", "Ki"},     {"mebi", "Mi"},    {"gibi", "Gi"}, {"tebi", "Ti"},   {"bits", "bit"},
      {"minutes", "min"}, {"minute", "min"}, {"mins", "min"}};
  std::string text(written);
  if (text.size() > kLongestMeasure || shown(text).find('\\') != std::string::npos)
    throw InputError("not a quantity");
  for (const auto& [word, abbreviation] : words) {
    if (const std::size_t at = text.find(word); at != std::string::npos)
      text.replace(at, word.size(), abbreviation);
  }
  return text;
}

/// "2,5" is a decimal and "1,000" is grouped.
double number_in_label(std::string digits) {
  if (const std::size_t comma = digits.find(','); comma != std::string::npos) {
    digits.replace(comma, 1, digits.size() - comma == 4 ? "" : ".");
  }
  return as_number(digits).value_or(0);
}

double prefix_worth(const std::string& prefix) {
  static const std::map<std::string, double> worths{{"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {"t", 1e12}};
  return worths.at(prefix);
}

double single_rate_in(const std::string& label, std::smatch& match) {
  static const std::regex stated(
      R"((\d+(?:[.,]\d+)?)\s*(?:([kmgt])[a-z/]*)?\s*(?:(?:-|to|/)\s*\d+(?:[.,]\d+)?\s*)?([kmgt]))"
      R"((?:(?:ilo|ega|iga|era)?(?:b|bits?)(?:ps|/s|/sec|s)?|e|be|ig|ige)?(?![a-wyz]|x\D))");
  static const std::regex optical(R"((?:^|[^a-wyz])(oc|stm)[- ]?(\d+))");
  static const std::regex named(
      R"((?:^|\b|x)(t-?1|ds-?1|t-?3|ds-?3|e-?1|e-?3|gige|gbe|ge|gigabit|fast ?ethernet)\b)");
  static const std::map<std::string, double> lines{{"t1", 1.544e6},   {"ds1", 1.544e6},     {"t3", 44.736e6},
                                                   {"ds3", 44.736e6}, {"e1", 2.048e6},      {"e3", 34.368e6},
                                                   {"gige", 1e9},     {"gbe", 1e9},         {"ge", 1e9},
                                                   {"gigabit", 1e9},  {"fastethernet", 1e8}};
  if (std::regex_search(label, match, stated)) {
    return number_in_label(match[1]) * prefix_worth(match[match[2].matched ? 2 : 3]);
  }
  if (std::regex_search(label, match, optical))
    return number_in_label(match[2]) * (match[1] == "oc" ? 51.84e6 : 155.52e6);
  if (!std::regex_search(label, match, named)) return 0;
  std::string name = match[1];
  std::erase_if(name, [](char letter) { return letter == '-' || letter == ' '; });
  return lines.at(name);
}

}  // namespace

Duration graph_time(const Attribute& value) {
  if (const auto number = as_number(value.text); number && (!value.quoted || *number == 0))
    return latency_of(*number / 1000);
  return latency_of(to_seconds(parse_duration(abbreviated(value.text))));
}

BitRate graph_rate(std::string_view text, double bare) {
  if (const auto number = as_number(text)) return bandwidth_of(*number * bare);
  return parse_rate(abbreviated(text));
}

double graph_loss(std::string_view text) {
  const auto number = as_number(text);
  if (!number || *number < 0 || *number > 1) throw InputError("expected a fraction from 0 to 1");
  return *number;
}

std::optional<BitRate> rate_in_label(std::string_view label) {
  static const std::regex times(R"((\d+)\s*[x*]\s*$)");
  // As in STM-64x4. In "OC-12 x 10 km", the number is no count.
  static const std::regex times_after(R"(^c?\s*[x*]\s*(\d+)\s*(?:$|[^\w\s.,]))");
  const std::string text = lower_case(label.substr(0, kLongestMeasure));
  std::smatch match;
  double rate = single_rate_in(text, match);
  if (rate < 1) return std::nullopt;
  const std::string before = text.substr(0, match.position(1));
  const std::string after = match.suffix();
  if (std::regex_search(before, match, times) || std::regex_search(after, match, times_after))
    rate *= std::max(number_in_label(match[1]), 1.0);
  return bandwidth_of(rate);
}

}  // namespace vgrid::importer
