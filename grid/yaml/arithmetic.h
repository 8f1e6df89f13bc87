// The arithmetic inside `$<...>`: + - * / % and brackets, on numbers that may carry a unit.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace vgrid::yaml {

/// `look_up` gives the text of a variable. Throws InputError.
std::string evaluate(std::string_view expression,
                     const std::function<std::string(std::string_view)>& look_up);

}  // namespace vgrid::yaml
