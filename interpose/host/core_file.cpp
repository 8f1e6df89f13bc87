#include "interpose/host/core_file.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <cstring>

#include "core/errors.h"
#include "core/text.h"
#include "interpose/host/held_registers.h"
#include "interpose/trace/mappings.h"

namespace vgrid {
namespace {

void add_note(std::string& notes, std::uint32_t type, std::string_view content) {
  constexpr std::string_view kOwner("CORE\0\0\0\0", 8);
  notes.append(bytes_of(Elf64_Nhdr{sizeof "CORE", static_cast<std::uint32_t>(content.size()), type}))
      .append(kOwner)
      .append(content);
  notes.resize((notes.size() + 3) / 4 * 4);
}

/// What NT_FILE holds.
std::string mapped_files(pid_t tid, const Mappings& mappings) {
  const std::string map = read_file(fmt::format("/proc/{}/maps", tid)).value_or("");
  std::string ranges;
  std::string paths;
  std::uint64_t count = 0;
  for (auto mapping = mappings.all().begin(); const std::string_view line : split(trimmed(map), '\n')) {
    if (mapping == mappings.all().end()) break;
    if (const std::size_t path = line.find('/'); path != std::string_view::npos) {
      ranges += bytes_of(std::array{mapping->start, mapping->end, mapping->offset / kPageSize});
      paths.append(line.substr(path)).append(1, '\0');
      ++count;
    }
    ++mapping;
  }
  return std::string(bytes_of(std::array{count, kPageSize})) + ranges + paths;
}

std::string notes_of(Process& process, pid_t tid, const Mappings& mappings) {
  std::string notes;
  elf_prpsinfo about{.pr_pid = process.guest_pid};
  process.program().copy(about.pr_fname, sizeof about.pr_fname - 1);
  process.command.copy(about.pr_psargs, sizeof about.pr_psargs - 1);
  add_note(notes, NT_PRPSINFO, bytes_of(about));
  for (const auto& thread : process.threads) {
    user_fpregs_struct vectors{};
    const auto registers =
        held_registers(*thread, [&] { thread->tracee.request(PTRACE_GETFPREGS, 0, &vectors); });
    if (!registers) continue;
    elf_prstatus status{.pr_pid = thread->guest_tid, .pr_fpvalid = 1};
    std::memcpy(&status.pr_reg, &*registers, sizeof status.pr_reg);
    add_note(notes, NT_PRSTATUS, bytes_of(status));
    add_note(notes, NT_FPREGSET, bytes_of(vectors));
  }
  add_note(notes, NT_AUXV, read_file(fmt::format("/proc/{}/auxv", tid)).value_or(""));
  add_note(notes, NT_FILE, mapped_files(tid, mappings));
  return notes;
}

// Pages of zeros are left as holes. Returns false if the memory cannot be read, as that of a guard page.
bool copy_memory(pid_t tid, const Mapping& mapping, const Fd& file, std::uint64_t offset) {
  std::string block(16 * kPageSize, '\0');
  for (std::uint64_t done = 0; done < mapping.end - mapping.start; done += block.size()) {
    const std::size_t size = GuestMemory(tid).read_some(
        {mapping.start + done},
        std::span(block).first(std::min(block.size(), mapping.end - mapping.start - done)));
    if (size == 0) return done > 0;
    if (block.find_first_not_of('\0') < size)
      checked(pwrite(file.get(), block.data(), size, static_cast<off_t>(offset + done)), "write a core file");
  }
  return true;
}

}  // namespace

void write_core_file(Process& process, const Fd& file) {
  const pid_t tid = process.threads.back()->tracee.tid();
  const Mappings mappings(tid);
  const std::string notes = notes_of(process, tid, mappings);
  const std::size_t size_of_headers = sizeof(Elf64_Ehdr) + (1 + mappings.all().size()) * sizeof(Elf64_Phdr);
  const Elf64_Ehdr start{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_CORE,
                         .e_machine = EM_X86_64,
                         .e_version = EV_CURRENT,
                         .e_phoff = sizeof(Elf64_Ehdr),
                         .e_ehsize = sizeof(Elf64_Ehdr),
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = static_cast<Elf64_Half>(1 + mappings.all().size())};
  std::string headers(bytes_of(start));
  headers += bytes_of(
      Elf64_Phdr{.p_type = PT_NOTE, .p_offset = size_of_headers, .p_filesz = notes.size(), .p_align = 4});
  std::uint64_t offset = (size_of_headers + notes.size()) / kPageSize * kPageSize + kPageSize;
  for (const Mapping& mapping : mappings.all()) {
    // gdb takes code from the files, where it has none of vgrid's breakpoints.
    const bool is_code = mapping.is_executable && mapping.inode != 0 && mapping.offset != 0;
    const std::uint64_t size =
        !is_code && copy_memory(tid, mapping, file, offset) ? mapping.end - mapping.start : 0;
    const Elf64_Word flags = PF_R | (mapping.is_writable ? PF_W : 0) | (mapping.is_executable ? PF_X : 0);
    headers += bytes_of(
        Elf64_Phdr{PT_LOAD, flags, offset, mapping.start, 0, size, mapping.end - mapping.start, kPageSize});
    offset += size;
  }
  checked(ftruncate(file.get(), static_cast<off_t>(offset)), "write a core file");
  write_all(file.get(), headers + notes, "a core file");
}

}  // namespace vgrid
