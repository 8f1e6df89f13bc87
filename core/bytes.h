// Structs as bytes, and back.
#pragma once

#include <cstring>
#include <string_view>

namespace vgrid {

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The caller has checked that `bytes` is long enough.
template <class Header>
Header header_at(std::string_view bytes, std::size_t offset) {
  Header header;
  std::memcpy(&header, &bytes[offset], sizeof header);
  return header;
}

/// What `bytes` is too short for is zero.
template <class Header>
Header padded_header(std::string_view bytes) {
  Header header{};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

}  // namespace vgrid
