#include "interpose/nfs/file_bytes.h"

#include <unistd.h>

#include <algorithm>

#include "core/errors.h"

namespace vgrid::nfs {

ByteRope read_bytes(const Fd& file, std::uint64_t offset, std::uint64_t size) {
  ByteRope bytes;
  if (size == 0) return bytes;
  const std::span<char> space = bytes.extend(size);
  const ssize_t found =
      file ? checked(pread(file.get(), space.data(), size, static_cast<off_t>(offset)), "read a shared file")
           : 0;
  std::ranges::fill(space.subspan(found), 0);
  return bytes;
}

void write_bytes(const Fd& file, std::uint64_t offset, const ByteRope& bytes) {
  checked(lseek(file.get(), static_cast<off_t>(offset), SEEK_SET), "keep a shared file");
  write_all(file.get(), bytes.text(), "a shared file");
}

}  // namespace vgrid::nfs
