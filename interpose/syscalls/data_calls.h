// What reading, writing and splicing share.
#pragma once

#include "interpose/syscalls/host_parts.h"
#include "interpose/task/host_model.h"
#include "interpose/task/transfer.h"

namespace vgrid {

/// Space for bytes on their way between a guest's memory and one of its descriptors.
std::span<char> transfer_buffer(std::size_t wanted);

/// While it exists, the worker's time counts as work done for the calling thread. Where the worker makes two
/// `copies` of what the kernel would copy once, half is charged.
class ChargedToGuest {
 public:
  explicit ChargedToGuest(Call& call, int copies = 2);
  ChargedToGuest(const ChargedToGuest&) = delete;
  ~ChargedToGuest();

 private:
  Call& call_;
  int copies_;
  Duration start_;
};

/// Turns a write's failure into the call's: EPIPE comes with SIGPIPE, unless something was written first.
Outcome fail_write(Call& call, Signals& signals, int error, int flags);

// event_file.cpp

bool is_event_file(const GuestFile& file);
Outcome write_event(Call& call, const Transfer& transfer);

// file_data.cpp

void note_write(const Call& call, HostFiles& files, const GuestFile& file);
/// Counts the bytes, if they have come from another host by /grid/shared.
void note_shared_read(const Call& call, HostFiles& files, const GuestFile& file, std::uint64_t size);
/// Reads from a file, folder or disk.
Outcome read_stored(Call& call, ProcFs& proc, GuestFile& file, const Transfer& transfer);
Outcome write_stored(Call& call, HostFiles& files, GuestFile& file, const Transfer& transfer);
/// Answers a read with bytes that vgrid makes up.
Outcome fill(Call& call, const Transfer& transfer, const std::function<void(std::span<char>)>& make);

}  // namespace vgrid
