// One line on a terminal, written over and over.
#pragma once

#include <fmt/core.h>

#include <utility>

namespace vgrid {

class StatusLine {
 public:
  void show(std::string_view text) {
    fmt::print(stderr, "\r{}\x1b[K", text);
    shown_ = true;
  }

  void clear() {
    if (std::exchange(shown_, false)) fmt::print(stderr, "\r\x1b[K");
  }

 private:
  bool shown_ = false;
};

}  // namespace vgrid
