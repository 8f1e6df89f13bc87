#include "grid/ranges.h"

#include <fmt/format.h>

#include <charconv>

#include "core/errors.h"
#include "core/text.h"
#include "grid/limits.h"

namespace vgrid {
namespace {

struct Span {
  std::uint64_t first;
  std::uint64_t last;
  std::size_t width;
};

/// Fixed text, then the numbers of one pair of brackets.
struct Part {
  std::string_view prefix;
  std::vector<Span> spans;
};

[[noreturn]] void malformed(std::string_view pattern) {
  throw InputError(fmt::format("\"{}\" is not a range such as node[01-04,07]", pattern));
}

Span parse_span(std::string_view text, std::string_view pattern) {
  const auto number = [&](std::string_view digits) {
    std::uint64_t value = 0;
    const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || rest != digits.end() || digits.size() > 15) malformed(pattern);
    return value;
  };
  const auto ends = split(text, '-');
  if (ends.size() > 2) malformed(pattern);
  const Span span{number(trimmed(ends.front())), number(trimmed(ends.back())), trimmed(ends.front()).size()};
  if (span.last < span.first) throw InputError(fmt::format("the range in \"{}\" runs backwards", pattern));
  return span;
}

struct Range {
  std::vector<Part> parts;
  std::string_view suffix;
  std::size_t size;
};

Range parse_range(std::string_view pattern) {
  std::vector<Part> parts;
  std::string_view rest = pattern;
  double total = 1;
  double length = 0;
  for (std::size_t open = 0; (open = rest.find('[')) != std::string_view::npos;) {
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos || close < open) malformed(pattern);
    Part& part = parts.emplace_back(Part{rest.substr(0, open), {}});
    double count = 0;
    for (const std::string_view text : split(rest.substr(open + 1, close - open - 1), ',')) {
      const Span& span = part.spans.emplace_back(parse_span(text, pattern));
      count += static_cast<double>(span.last - span.first + 1);
    }
    total *= count;
    length += static_cast<double>(open + 1);
    rest.remove_prefix(close + 1);
  }
  if (rest.find(']') != std::string_view::npos) malformed(pattern);
  if (total > limits::kHosts) {
    throw InputError(fmt::format("\"{}\" is past the limit of {} hosts", pattern, limits::kHosts));
  }
  if (length + static_cast<double>(rest.size()) > 4 * limits::kHostNameLength) {
    throw InputError("the name is too long");
  }

  return {std::move(parts), rest, static_cast<std::size_t>(total)};
}

}  // namespace

std::size_t range_size(std::string_view pattern) { return parse_range(pattern).size; }

std::vector<std::string> expand_range(std::string_view pattern) {
  const auto [parts, suffix, size] = parse_range(pattern);
  std::vector<std::string> names{""};
  for (const Part& part : parts) {
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const Span& span : part.spans) {
        for (std::uint64_t number = span.first; number <= span.last; ++number) {
          longer.push_back(fmt::format("{}{}{:0{}}", name, part.prefix, number, span.width));
        }
      }
    }
    names = std::move(longer);
  }
  for (std::string& name : names) name += suffix;
  return names;
}

std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth == 0)) {
      parts.push_back(trimmed(text.substr(start, i - start)));
      start = i + 1;
    } else if (text[i] == '[' || text[i] == '{' || text[i] == ']' || text[i] == '}') {
      depth += text[i] == '[' || text[i] == '{' ? 1 : -1;
    }
  }
  return parts;
}

}  // namespace vgrid
