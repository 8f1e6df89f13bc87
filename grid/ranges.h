// Name ranges such as `node[01-04,07]` and `rack[1-2]n[1-8]`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vgrid {

/// The names that `pattern` stands for, in order. Throws InputError.
std::vector<std::string> expand_range(std::string_view pattern);

/// How many they are.
std::size_t range_size(std::string_view pattern);

/// Splits at the commas that are outside brackets and braces, and trims the parts.
std::vector<std::string_view> split_outside_brackets(std::string_view text);

}  // namespace vgrid
