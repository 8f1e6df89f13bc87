// The one table of the options of Internet sockets. It drives setsockopt, getsockopt, the warnings and a part
// of docs/system-calls.md.
#pragma once

#include <compare>
#include <string>

namespace vgrid {

struct OptionName {
  int level;
  int name;
  auto operator<=>(const OptionName&) const = default;
};

struct OptionSpec {
  enum class Support {
    /// It does what it does on Linux.
    works,
    /// It is kept, and nothing on the grid would behave differently for it.
    harmless,
    /// It fails as on a kernel without it, and the run warns of it.
    refused,
  };
  struct Values {
    enum class Kind {
      flag,
      number,
      /// A number for which -1 stands for `initial`.
      number_or_default,
      /// Anything of at least `least` bytes.
      bytes,
      read_only,
    };
    Kind kind = Kind::flag;
    int initial = 0;
    int least = 0;
    int most = 0;
  };

  const char* text;
  OptionName option;
  Support support;
  Values values;
};

/// Null for one that is not in the table.
const OptionSpec* find_option(OptionName option);
/// "SO_LINGER", or else its numbers.
std::string option_text(OptionName option);
/// The table, in Markdown.
std::string options_page();

}  // namespace vgrid
