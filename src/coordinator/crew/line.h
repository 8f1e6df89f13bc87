// The Unix socket between the head and rank 0. Sending never waits, so neither can hold the other up.
#pragma once

#include <deque>

#include "coordinator/crew/letters.h"
#include "core/fd.h"

namespace vgrid::crew {

class Line {
 public:
  explicit Line(Fd socket) : socket_(std::move(socket)) {}

  /// Names are in the abstract namespace, and so leave no file.
  static Fd listen_as(const std::string& name);
  /// Nothing unless this user has called within `patience`.
  static std::optional<Line> answer(const Fd& listener, Duration patience);
  static Line call(const std::string& name);

  void send(const Letter& letter);
  /// Writes what it can, and returns the next letter. Waits for up to `patience`.
  std::optional<Letter> receive(Duration patience = 0s);
  /// The other side has gone, and all of its letters have been taken.
  bool is_closed() const { return closed_ && received_.empty(); }

 private:
  void write_some();
  void read_some();

  Fd socket_;
  std::deque<std::string> unsent_;
  std::size_t sent_of_first_ = 0;
  std::string partial_;
  std::deque<Letter> received_;
  bool closed_ = false;
};

}  // namespace vgrid::crew
