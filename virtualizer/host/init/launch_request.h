// What the worker sends a host's init to start a program.
//
// The message carries four descriptors: a file with the request, and the program's stdin, stdout and stderr.
// The request is a list of strings, each ended by a NUL and begun by one of these letters.
#pragma once

namespace vgrid::launch {

constexpr char kArgument = 'a';
constexpr char kVariable = 'e';
constexpr char kUser = 'u';
constexpr char kFilePath = 'p';
/// For the path before it.
constexpr char kFileText = 'c';
constexpr char kTextIfMissing = 'm';
/// Stdin is to be the controlling terminal.
constexpr char kTerminal = 't';

/// A message with this text has init clear what a reboot would. It carries a file that lists RuntimeEntries.
constexpr const char* kReboot = "reboot";

/// Init's end of the socket.
constexpr int kSocket = 3;
/// The other end, which init holds for the worker.
constexpr int kWorkersEnd = 8;

}  // namespace vgrid::launch
