// The arguments of a read or a write, whichever of the dozen calls it came by.
#pragma once

#include <sys/socket.h>

#include "interpose/task/call.h"

namespace vgrid {

struct Transfer {
  std::vector<GuestSpan> parts;
  std::size_t size = 0;
  /// MSG_ flags.
  int flags = 0;
  /// For a file: where, if not at its position.
  std::optional<off_t> offset;
  GuestSpan address;
  GuestPtr<socklen_t> address_size;
  GuestSpan control;
  GuestPtr<msghdr> header;

  static Transfer of_buffer(GuestPtr<char> start, std::size_t size);
  static Transfer of_vector(const Call& call, GuestPtr<GuestSpan> parts, std::size_t count);
  static Transfer of_message(const Call& call, GuestPtr<msghdr> header, int flags);

  /// Tells the receiver who sent what it got, and what else came with it.
  void report(const Call& call, std::string_view sender, std::string ancillary = {},
              int result_flags = 0) const;
};

/// The arguments of any call of the read or write families.
Transfer decode_transfer(const Call& call);

/// Writes a socket address to a buffer whose size is given and returned through `size`.
void write_sized(const Call& call, GuestPtr<char> buffer, GuestPtr<socklen_t> size, std::string_view bytes);

}  // namespace vgrid
