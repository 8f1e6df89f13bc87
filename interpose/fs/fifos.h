// Where a FIFO's reader and writer meet. Opening one blocks until the other side opens too, and the kernel
// sees that only of a thread that sleeps in it. Guests never sleep in the kernel, so vgrid opens both ends
// for them.
#pragma once

#include <functional>
#include <list>

#include "core/fd.h"
#include "interpose/fs/inodes.h"

namespace vgrid {

class Fifos {
 public:
  /// One open call. It waits in the list until it is destroyed.
  class Opener {
   public:
    Opener(Fifos& fifos, const InodeKey& fifo, int flags, std::function<void()> wake);
    Opener(const Opener&) = delete;
    ~Opener() { fifos_.openers_.erase(place_); }

    /// If someone waits for this side, opens the FIFO for all. `path` is an O_PATH descriptor of it.
    void meet(int path);

    /// Set once the other side has come.
    Fd opened;

   private:
    Fifos& fifos_;
    InodeKey fifo_;
    int flags_;
    std::function<void()> wake_;
    std::list<Opener*>::iterator place_;
  };

  /// Until a guest has made a FIFO, no open needs to look for one.
  bool exist = false;

 private:
  std::list<Opener*> openers_;
};

}  // namespace vgrid
