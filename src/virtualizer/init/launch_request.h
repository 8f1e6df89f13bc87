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
/// Stdin is to be the controlling terminal.
constexpr char kTerminal = 't';

/// Init's end of the socket.
constexpr int kSocket = 3;

}  // namespace vgrid::launch
