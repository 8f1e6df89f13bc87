// A parser may refuse its input with an InputError. Any other exception, and any broken promise, is a crash.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "core/errors.h"

void try_text(const std::string& text);

inline void promise(bool is_kept) {
  if (!is_kept) std::abort();
}

/// Gives `check` what `parse` returns, unless that refuses.
template <class Parse, class Check>
void if_taken(Parse parse, Check check) {
  decltype(parse()) value{};
  try {
    value = parse();
  } catch (const vgrid::InputError&) {
    return;
  }
  check(value);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try_text({bytes, bytes + size});
  return 0;
}
