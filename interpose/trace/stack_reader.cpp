#include "interpose/trace/stack_reader.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <utility>

#include "interpose/trace/guest_memory.h"

namespace vgrid {
namespace {

std::string demangled(const char* symbol) {
  const std::string name(symbol,
                         std::string_view(symbol).substr(0, std::string_view(symbol).find('@')).size());
  const std::unique_ptr<char, decltype(&std::free)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return plain ? plain.get() : name;
}

std::string file_name_of(const char* path) { return std::filesystem::path(path).filename(); }

}  // namespace

// The library's own callbacks would look among the machine's files, attach with ptrace, and may ask a server
// for debugging information.
struct StackReader::Callbacks {
  static int open_in_host(const StackReader& reader, const std::string& path) {
    const std::string outside = fmt::format("/proc/{}/root{}", reader.tid_, path);
    std::error_code ignored;
    return std::filesystem::is_regular_file(outside, ignored) ? open(outside.c_str(), O_RDONLY | O_CLOEXEC)
                                                              : -1;
  }

  static int find_elf(Dwfl_Module* module, void** reader, const char* name, Dwarf_Addr base, char** file,
                      Elf** elf) {
    return name[0] == '/' ? open_in_host(*static_cast<StackReader*>(*reader), name)
                          : dwfl_linux_proc_find_elf(module, reader, name, base, file, elf);
  }

  static int find_debug_file(Dwfl_Module* module, void** reader, const char*, Dwarf_Addr, const char*,
                             const char*, GElf_Word, char**) {
    const unsigned char* id = nullptr;
    GElf_Addr ignored = 0;
    const int size = dwfl_module_build_id(module, &id, &ignored);
    // The library also comes here for a file that the debugging information refers to.
    Dwarf_Addr bias = -1;
    dwfl_module_info(module, nullptr, nullptr, nullptr, &bias, nullptr, nullptr, nullptr);
    if (size < 2 || bias != static_cast<Dwarf_Addr>(-1)) return -1;
    return open_in_host(
        *static_cast<StackReader*>(*reader),
        fmt::format("/usr/lib/debug/.build-id/{:02x}/{:02x}.debug", id[0], fmt::join(id + 1, id + size, "")));
  }

  static int note_reader(Dwfl_Module*, void** place, const char*, Dwarf_Addr, void* reader) {
    *place = reader;
    return DWARF_CB_OK;
  }

  static pid_t no_threads(Dwfl*, void*, void**) { return 0; }
  static bool get_thread(Dwfl*, pid_t, void* reader, void** thread) { return (*thread = reader) != nullptr; }

  static bool read_word(Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* reader) {
    return GuestMemory(static_cast<StackReader*>(reader)->tid_)
               .read_some({address}, {reinterpret_cast<char*>(word), sizeof *word}) == sizeof *word;
  }

  static bool set_registers(Dwfl_Thread* thread, void* reader) {
    const user_regs_struct& r = *static_cast<StackReader*>(reader)->registers_;
    const std::array<Dwarf_Word, 17> in_order_of_dwarf{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
                                                       r.rbp, r.rsp, r.r8,  r.r9,  r.r10, r.r11,
                                                       r.r12, r.r13, r.r14, r.r15, r.rip};
    return dwfl_thread_state_registers(thread, 0, in_order_of_dwarf.size(), in_order_of_dwarf.data());
  }

  static int note_frame(Dwfl_Frame* frame, void* argument) {
    constexpr std::size_t kMostFrames = 64;
    auto& reader = *static_cast<StackReader*>(argument);
    Dwarf_Addr address = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
    // A return address lies just past its call.
    const Frame& found = reader.frame_at(is_exact ? address : address - 1);
    // As in gdb, a stack ends with `main`.
    if (found.text.starts_with("__libc_start_") && !reader.found_.empty()) return DWARF_CB_ABORT;
    reader.found_.push_back(found);
    return reader.found_.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  static constexpr Dwfl_Callbacks kForFiles{find_elf, find_debug_file};
  static constexpr Dwfl_Thread_Callbacks kForThreads{no_threads, get_thread, read_word, set_registers};
};

StackReader::StackReader(pid_t tid) : tid_(tid), session_(dwfl_begin(&Callbacks::kForFiles)) {
  std::error_code ignored;
  program_ = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", tid), ignored);
  dwfl_linux_proc_report(session_, tid);
  dwfl_report_end(session_, nullptr, nullptr);
  dwfl_getmodules(session_, Callbacks::note_reader, this, 0);
  dwfl_attach_state(session_, nullptr, tid, &Callbacks::kForThreads, this);
}

StackReader::~StackReader() { dwfl_end(session_); }

const StackReader::Frame& StackReader::frame_at(std::uint64_t address) {
  const auto [known, is_new] = frames_.try_emplace(address, Frame{fmt::format("{:#x}", address), false});
  Dwfl_Module* module = is_new ? dwfl_addrmodule(session_, address) : nullptr;
  if (!module) return known->second;
  Dwarf_Addr start = 0;
  const char* file = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  int line = 0;
  const char* source =
      dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
  // elfutils puts the real process id into the vDSO's name.
  const std::string library = file[0] == '/' ? file_name_of(file) : "vdso";
  return known->second = {
             name && offset < symbol.st_size
                 ? fmt::format("{} ({})", demangled(name),
                               source ? fmt::format("{}:{}", file_name_of(source), line) : library)
                 : fmt::format("{}+{:#x}", library, address - start),
             program_ == file};
}

std::vector<StackReader::Frame> StackReader::read(const user_regs_struct& registers) {
  registers_ = &registers;
  dwfl_getthread_frames(session_, tid_, Callbacks::note_frame, this);
  return std::exchange(found_, {});
}

}  // namespace vgrid
