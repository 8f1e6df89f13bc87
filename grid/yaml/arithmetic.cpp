#include "grid/yaml/arithmetic.h"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>

#include "core/errors.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"

namespace vgrid::yaml {
namespace {

struct Amount {
  double number;
  std::string unit;
};

Amount combine(const Amount& left, char sign, const Amount& right) {
  const bool same = left.unit == right.unit;
  if (sign == '+' && same) return {left.number + right.number, left.unit};
  if (sign == '-' && same) return {left.number - right.number, left.unit};
  if (sign == '%' && same) return {std::fmod(left.number, right.number), left.unit};
  if (sign == '*' && (left.unit.empty() || right.unit.empty())) {
    return {left.number * right.number, left.unit + right.unit};
  }
  if (sign == '/' && (same || right.unit.empty())) return {left.number / right.number, same ? "" : left.unit};
  if (const auto units = sign == '/' ? magnitudes_of({"1" + left.unit, "1" + right.unit}) : std::nullopt)
    return {left.number * units->numbers[0] / (right.number * units->numbers[1]), ""};
  throw InputError(fmt::format("the units do not fit in {} {} {} {} {}", left.number, left.unit, sign,
                               right.number, right.unit));
}

class Evaluator {
 public:
  Evaluator(std::string_view text, const std::function<std::string(std::string_view)>& look_up)
      : whole_(text), rest_(text), look_up_(look_up) {}

  Amount all() {
    Amount result = sum();
    if (!trimmed(rest_).empty()) malformed();
    if (!std::isfinite(result.number)) throw InputError(fmt::format("$<{}> divides by zero", whole_));
    return result;
  }

 private:
  [[noreturn]] void malformed() const {
    throw InputError(
        fmt::format("cannot work out $<{}>; write $$< for the two characters themselves", whole_));
  }

  char take(std::string_view signs) {
    rest_ = trimmed(rest_);
    if (rest_.empty() || signs.find(rest_[0]) == std::string_view::npos) return 0;
    const char sign = rest_[0];
    rest_.remove_prefix(1);
    return sign;
  }

  Amount sum() {
    Amount result = product();
    while (const char sign = take("+-")) result = combine(result, sign, product());
    return result;
  }

  Amount product() {
    Amount result = factor();
    while (const char sign = take("*/%")) result = combine(result, sign, factor());
    return result;
  }

  Amount factor() {
    const char sign = take("(-");
    if (!sign) return atom();
    if (++depth_ > limits::kNesting) malformed();
    Amount inner = sign == '(' ? sum() : combine({-1, ""}, '*', factor());
    if (sign == '(' && !take(")")) malformed();
    --depth_;
    return inner;
  }

  Amount atom() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" +-*/%()"));
    if (word.empty()) malformed();
    rest_.remove_prefix(word.size());
    const bool literal = std::isdigit(static_cast<unsigned char>(word[0])) || word[0] == '.';
    const std::string text = literal ? std::string(word) : look_up_(word);
    double number = 0;
    const auto [unit, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc())
      throw InputError(fmt::format("{} is \"{}\", which is not a number", word, text));
    return {number, std::string(trimmed(unit))};
  }

  std::string_view whole_;
  std::string_view rest_;
  const std::function<std::string(std::string_view)>& look_up_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string evaluate(std::string_view expression,
                     const std::function<std::string(std::string_view)>& look_up) {
  const Amount result = Evaluator(expression, look_up).all();
  return fmt::format("{:.15g}{}", result.number, result.unit);
}

}  // namespace vgrid::yaml
