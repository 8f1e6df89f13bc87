// A thread's user and group ids, with Linux's rules for changing them.
//
// An ordinary user's namespace maps one id, so the kernel would refuse every change, and daemons that drop
// privileges would fail. vgrid keeps the ids instead.
#pragma once

#include <sys/types.h>

#include <vector>

namespace vgrid {

/// The ids of one kind: user or group.
struct Ids {
  static constexpr id_t kUnchanged = static_cast<id_t>(-1);

  id_t real = 0;
  id_t effective = 0;
  id_t saved = 0;
  id_t file = 0;

  bool has(id_t id) const { return id == real || id == effective || id == saved; }

  // Each returns whether the change was allowed.
  bool set(id_t id, bool privileged);
  bool set_real_and_effective(id_t new_real, id_t new_effective, bool privileged);
  bool set_each(id_t new_real, id_t new_effective, id_t new_saved, bool privileged);
};

struct Credentials {
  Ids user;
  Ids group;
  std::vector<gid_t> groups;
  /// PR_SET_KEEPCAPS: privileges outlast a change of user, until exec.
  bool keeps_privileges = false;

  bool privileged() const { return user.effective == 0 || keeps_privileges; }
  bool in_group(gid_t id) const;
  /// `wanted` is of R_OK, W_OK and X_OK.
  bool may(int wanted, mode_t mode, uid_t owner, gid_t owning_group) const;
  void executed();
};

}  // namespace vgrid
