#include "grid/ranges.h"

#include "fuzzing.h"

using namespace vgrid;

void try_text(const std::string& text) {
  std::size_t letters = 0;
  for (const std::string_view part : split_outside_brackets(text)) letters += part.size() + 1;
  promise(letters <= text.size() + 1);
  if_taken([&] { return range_size(text); },
           [&](std::size_t size) {
             if (size <= 1000)
               if_taken([&] { return expand_range(text); },
                        [&](const auto& names) { promise(names.size() == size); });
           });
}
