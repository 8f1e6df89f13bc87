// Files that the build puts into the program, with `vgrid_embed`.
#pragma once

#include <string_view>

/// Defines the function `name`, which returns the file's content. For use outside functions.
#define VGRID_EMBEDDED(name)            \
  extern "C" const char name##_start[]; \
  extern "C" const char name##_end[];   \
  inline std::string_view name() { return {name##_start, name##_end}; }
