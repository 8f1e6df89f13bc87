// Another process's memory. Its addresses are a type of their own, so they cannot be taken for ours.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include "core/bytes.h"
#include "core/call_error.h"

namespace vgrid {

template <class T>
struct GuestPtr {
  std::uint64_t address = 0;

  explicit operator bool() const { return address != 0; }
  GuestPtr operator+(std::size_t count) const { return {address + count * sizeof(T)}; }
  /// The member of type `Member` at `offset`.
  template <class Member>
  GuestPtr<Member> member(std::size_t offset) const {
    return {address + offset};
  }
};

/// Laid out as a `struct iovec`.
struct GuestSpan {
  GuestPtr<char> start;
  std::size_t size = 0;
};

/// A bad address throws CallError{EFAULT}, as the kernel would answer.
class GuestMemory {
 public:
  explicit GuestMemory(pid_t tid) : tid_(tid) {}

  template <class T>
  T read(GuestPtr<T> from) const {
    T value;
    read_bytes({from.address}, {reinterpret_cast<char*>(&value), sizeof value});
    return value;
  }
  template <class T>
  std::vector<T> read(GuestPtr<T> from, std::size_t count) const {
    std::vector<T> values(count);
    read_bytes({from.address}, {reinterpret_cast<char*>(values.data()), count * sizeof(T)});
    return values;
  }
  template <class T>
  void write(GuestPtr<T> to, const std::type_identity_t<T>& value) const {
    write_bytes({to.address}, {reinterpret_cast<const char*>(&value), sizeof value});
  }
  template <class T>
  void write_all(GuestPtr<T> to, const std::vector<T>& values) const {
    write_bytes({to.address}, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  /// For results that a caller may decline by passing null.
  template <class T>
  void write_if_asked(GuestPtr<T> to, const std::type_identity_t<T>& value) const {
    if (to) write(to, value);
  }

  void read_bytes(GuestPtr<char> from, std::span<char> bytes) const;
  void write_bytes(GuestPtr<char> to, std::string_view bytes) const;
  /// Writes even where the process may not. Returns whether it could.
  bool patch(GuestPtr<char> to, std::string_view bytes) const;
  /// These read as much as is mapped, and return how much that was.
  std::size_t read_some(GuestPtr<char> from, std::span<char> bytes) const;
  std::size_t gather_some(std::span<const GuestSpan> spans, std::span<char> bytes) const;
  std::string read_path(GuestPtr<char> from) const;

  /// Moves bytes from or to scattered spans, leaving out their first `skip` bytes.
  void gather(std::span<const GuestSpan> spans, std::size_t skip, std::span<char> bytes) const;
  void scatter(std::span<const GuestSpan> spans, std::size_t skip, std::string_view bytes) const;

 private:
  pid_t tid_;
};

}  // namespace vgrid
